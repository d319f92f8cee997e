//! Cutting server-sent events apart, and keeping their bytes.

pub(super) const MEDIA_TYPE: &str = "text/event-stream";

/// The bytes that have come, less the events that have been taken.
#[derive(Default)]
pub(super) struct Events {
    pub rest: Vec<u8>,
    taken: usize,
    /// Up to here there is no end of an event.
    searched: usize,
}

impl Events {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.rest.extend_from_slice(bytes);
    }

    /// The next whole event, with its empty line.
    pub(super) fn take(&mut self) -> Option<Vec<u8>> {
        let from = self.searched.max(self.taken);
        let found =
            self.rest[from..].windows(2).position(|it| matches!(it, b"\n\n" | b"\r\r" | b"\n\r"));
        let Some(at) = found else {
            self.rest.drain(..std::mem::take(&mut self.taken));
            self.searched = self.rest.len().saturating_sub(1);
            return None;
        };
        let end = from + at + 2;
        let end = end + usize::from(self.rest[end - 1..].starts_with(b"\r\n"));
        Some(self.rest[std::mem::replace(&mut self.taken, end)..end].to_vec())
    }
}

/// What an event's `data` lines say together.
pub(super) fn data(event: &[u8]) -> String {
    let text = String::from_utf8_lossy(event);
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
    let lines = lines.filter_map(|line| line.strip_prefix("data:"));
    lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_however_their_lines_end_and_their_bytes_arrive() {
        for end in ["\n", "\r\n", "\r"] {
            let stream = "\u{feff}data: é\n\n: ping\n\nevent: x\ndata:a\ndata:  b\n\ndata: cut"
                .replace('\n', end);
            for size in 1..stream.len() {
                let (mut events, mut taken) = (Events::default(), Vec::new());
                for bytes in stream.as_bytes().chunks(size) {
                    events.push(bytes);
                    taken.extend(std::iter::from_fn(|| events.take()));
                }
                assert_eq!(Vec::from_iter(taken.iter().map(|it| data(it))), ["é", "", "a\n b"]);
                assert_eq!([taken.concat(), events.rest].concat(), stream.as_bytes());
            }
        }
    }
}
