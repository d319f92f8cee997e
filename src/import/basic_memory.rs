//! The typed links of basic-memory: `- depends_on [[Title]] (a remark)`.

/// The type of the link that has `before` and `after` it on its line. In other notes than
/// basic-memory's, a list item's first word is prose, unless it is spelled like a type.
pub(super) fn link_type<'a>(
    before: &'a str,
    after: &str,
    is_basic_memory: bool,
) -> Option<&'a str> {
    let label = before.trim_start().strip_prefix(['-', '*', '+'])?.strip_prefix(' ')?.trim();
    let words = label.trim_matches(['"', '\'']);
    let is_plain = words.starts_with(char::is_alphabetic)
        && words.chars().all(|it| it.is_alphanumeric() || "_- ".contains(it));
    let stands_alone = after.trim().is_empty() || after.trim_start().starts_with('(');
    let is_type = match words.split(' ').count() {
        1 => is_basic_memory || words.contains('_'),
        count => is_basic_memory && stands_alone && (count <= 4 || words != label),
    };
    (is_plain && is_type).then_some(words)
}
