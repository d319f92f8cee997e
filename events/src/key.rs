use crate::EventId;

/// A key of a view: a tag that names one of its indexes, then fields. Keys sort by their numeric
/// fields, and no text is the prefix of another, so project `api` never matches `api2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key(Vec<u8>);

impl Key {
    pub fn new(tag: u8) -> Self {
        let mut bytes = Vec::with_capacity(64);
        bytes.push(tag);
        Self(bytes)
    }

    pub fn text(self, text: &str) -> Self {
        // No UTF-8 text holds this byte.
        self.bytes(text.as_bytes()).bytes(&[0xff])
    }

    /// Names are never empty, so the empty text can stand for none.
    pub fn optional(self, name: Option<&str>) -> Self {
        self.text(name.unwrap_or_default())
    }

    pub fn number(self, number: u64) -> Self {
        self.bytes(&number.to_be_bytes())
    }

    pub fn signed(self, number: i64) -> Self {
        self.number(number.cast_unsigned() ^ (1 << 63))
    }

    /// The inverse of [`Key::signed`].
    pub fn read_signed(bytes: [u8; 8]) -> i64 {
        (u64::from_be_bytes(bytes) ^ (1 << 63)).cast_signed()
    }

    pub fn event(self, id: EventId) -> Self {
        self.number(id.to_bits())
    }

    /// A field whose length is the same in every key of its index.
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub(crate) fn as_slice(&self) -> &[u8] {
        &self.0
    }

    /// The least key above every key that starts with this one, unless there is none.
    pub(crate) fn after_prefix(&self) -> Option<Vec<u8>> {
        let last = self.0.iter().rposition(|&byte| byte != 0xff)?;
        let mut end = self.0[..=last].to_vec();
        end[last] += 1;
        Some(end)
    }
}
