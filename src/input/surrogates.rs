//! Half a surrogate pair, which JavaScript writes when it cuts a text within an emoji.

/// The code unit that `json` starts with, if it starts with an escape for one.
fn unit(json: &[u8]) -> Option<u16> {
    u16::from_str_radix(str::from_utf8(json.strip_prefix(br"\u")?.get(..4)?).ok()?, 16).ok()
}

/// Puts the replacement character in the place of each.
pub(crate) fn replace_halves(json: &mut [u8]) {
    let mut at = 0;
    while let Some(found) = json.iter().skip(at).position(|&byte| byte == b'\\') {
        at += found;
        at += match unit(&json[at..]) {
            Some(0xd800..0xdc00) if matches!(unit(&json[at + 6..]), Some(0xdc00..0xe000)) => 12,
            Some(0xd800..0xe000) => {
                json[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
}
