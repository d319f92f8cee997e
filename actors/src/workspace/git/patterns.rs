//! One list of patterns in the syntax of `.gitignore`.

use gix_ignore::glob::Pattern;
use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::wildmatch::Mode;

#[derive(Default)]
pub(super) struct Patterns {
    /// Each with the byte that a match must end in, in lower case. That rules out most of a long
    /// list without matching it.
    list: Vec<(Option<u8>, Pattern)>,
}

impl Patterns {
    pub(super) fn parse(bytes: &[u8]) -> Self {
        let with_end = |pattern: Pattern| {
            let end = pattern.text.last().filter(|byte| !b"*?]/".contains(byte));
            (end.map(u8::to_ascii_lowercase), pattern)
        };
        Self { list: gix_ignore::parse(bytes, false).map(|line| with_end(line.0)).collect() }
    }

    /// Later lists overrule earlier ones.
    pub(super) fn join(lists: Vec<Self>) -> Self {
        Self { list: lists.into_iter().flat_map(|patterns| patterns.list).collect() }
    }

    /// What the last pattern that matches says. The path is relative to the list's folder.
    pub(super) fn ignores(&self, path: &[u8], is_folder: bool, case: Case) -> Option<bool> {
        let last = path.last()?.to_ascii_lowercase();
        let name_start = memchr::memrchr(b'/', path).map(|slash| slash + 1);
        let mode = Mode::NO_MATCH_SLASH_LITERAL;
        let matches = |pattern: &Pattern| {
            pattern.matches_repo_relative_path(path.into(), name_start, Some(is_folder), case, mode)
        };
        self.list
            .iter()
            .rfind(|(end, pattern)| end.is_none_or(|end| end == last) && matches(pattern))
            .map(|(_, pattern)| !pattern.is_negative())
    }
}
