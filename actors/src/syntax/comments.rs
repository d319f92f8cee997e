//! Reading documentation.

/// Whether a comment or a paragraph is a legal notice, which says nothing about its file.
pub fn is_licence(text: &str) -> bool {
    const MARKS: &[&str] = &[
        "copyright (c)",
        "copyright ©",
        "copyright 1",
        "copyright 2",
        "spdx-",
        "all rights reserved",
        "licensed under",
        "licensed to ",
        "@license",
        "permission is hereby granted",
        "general public license",
        "source code is governed by",
        "subject to the terms of",
        "copyright and license information",
    ];
    let text = text.to_lowercase();
    let words = text.trim_start_matches(|it: char| !it.is_alphanumeric());
    words.starts_with("copyright") || MARKS.iter().any(|mark| text.contains(mark))
}

/// Rust's documentation of the file or the module that it is in.
pub(super) fn is_inner(comment: &str) -> bool {
    comment.starts_with("//!") || comment.starts_with("/*!")
}

/// The first paragraph of some comments or a docstring, on one line and without their markers.
pub(super) fn summary<'a>(comments: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let bare = |line: &'a str| {
        let line = line.trim().trim_start_matches(['/', '*', '!', '#']).trim_end_matches("*/");
        line.trim().trim_start_matches("<summary>").trim_end_matches("</summary>").trim()
    };
    // A heading says less than the paragraph under it.
    let lines = comments
        .into_iter()
        .flat_map(str::lines)
        .map(bare)
        .skip_while(|line| line.is_empty() || line.starts_with("# "));
    let is_tag = |line: &str| ["@", "<param", "<returns"].iter().any(|tag| line.starts_with(tag));
    let paragraph: Vec<_> =
        lines.take_while(|line| !line.is_empty() && !is_tag(line)).take(6).collect();
    Some(paragraph.join(" ")).filter(|paragraph| !paragraph.is_empty() && !is_licence(paragraph))
}
