//! The files, and lines, that a question names: by a path, or in a stack trace.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

/// A file's name or path, and its line as in `a.rs:7`, `"a.py", line 7`, `a.cs:line 7`, `a.ts(7,2)`,
/// `a.php on line 7` and `a.c#L7`.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let path = r#"[^\s"'`()\[\]{}<>:;,=#*?|]+"#;
    Regex::new(&format!(r#"({path})(?:(?::|\(|#L|"?,? (?:on |at )?line |:line )([0-9]{{1,8}}))?"#))
        .expect("the pattern is valid")
});

#[derive(Clone)]
pub(super) struct Place {
    /// Above 0, and 1 if the file is surely meant.
    pub certainty: f32,
    pub lines: Vec<u32>,
}

struct Mention<'a> {
    /// From the file's name upwards.
    names: Vec<&'a str>,
    line: Option<u32>,
}

impl Mention<'_> {
    /// How many names the two paths share at their ends, and whether one path ends with the other.
    fn fit(&self, path: &str) -> (usize, bool) {
        let shared = path.rsplit('/').zip(&self.names).take_while(|(a, b)| a == *b).count();
        (shared, shared == self.names.len() || shared == path.split('/').count())
    }
}

fn mentions(text: &str) -> Vec<Mention<'_>> {
    let mentions = MENTION.captures_iter(text).filter_map(|found| {
        let path = found.get(1)?.as_str().trim_end_matches(['.', '!']);
        let names = path.rsplit(['/', '\\']).filter(|name| !matches!(*name, "" | "." | ".."));
        let line = found.get(2).and_then(|line| line.as_str().parse().ok());
        let is_path = path.contains(['.', '/', '\\']) || path.ends_with("file") || path == text;
        is_path.then(|| Mention { names: names.collect(), line })
    });
    mentions.filter(|mention| !mention.names.is_empty()).collect()
}

/// By the numbers of the paths. A trace has another machine's folders, so only the ends must agree.
pub(super) fn find<'a>(text: &str, paths: impl Iterator<Item = &'a str>) -> HashMap<usize, Place> {
    let (mentions, mut places) = (mentions(text), HashMap::<usize, Place>::default());
    let mut namesakes: HashMap<_, _> =
        mentions.iter().map(|it| (it.names[0], Vec::new())).collect();
    for (number, path) in paths.enumerate().take_while(|_| !mentions.is_empty()) {
        if let Some(files) = path.rsplit('/').next().and_then(|name| namesakes.get_mut(name)) {
            files.push((number, path));
        }
    }
    for mention in &mentions {
        let files = &namesakes[mention.names[0]];
        let Some(best) = files.iter().map(|(_, path)| mention.fit(path)).max() else { continue };
        let meant: Vec<_> = files.iter().filter(|(_, path)| mention.fit(path) == best).collect();
        // A name alone, in other folders, is more likely some library's file.
        let is_doubtful = best == (1, false);
        let certainty = if is_doubtful { 0.2 } else { 1.0 } / meant.len() as f32;
        for (number, _) in meant {
            let place = places.entry(*number).or_insert(Place { certainty, lines: Vec::new() });
            place.certainty = place.certainty.max(certainty);
            place.lines.extend(mention.line.filter(|_| !is_doubtful));
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn traces_of_many_languages_find_their_line() {
        let paths = ["lib/shop/cart.x", "other/cart.x"];
        let traces = [
            r#"  File "/srv/app/venv/shop/cart.x", line 12, in total"#,
            "panicked at lib/shop/cart.x:12:5:",
            "    at total (file:///home/ci/lib/shop/cart.x:12:31)",
            r"   at Shop.Cart.Total() in C:\work\lib\shop\cart.x:line 12",
            "./shop/cart.x(12,3): error",
            "Fatal error in /var/www/shop/cart.x on line 12",
            "\t/go/src/shop/cart.x:12 +0x1d",
        ];
        for trace in traces {
            let places = find(trace, paths.into_iter());
            assert_eq!((places.len(), &places[&0].lines[..]), (1, &[12][..]), "{trace}");
        }
        assert_eq!(find("at shop.Cart.total(cart.x:12)", paths.into_iter())[&1].certainty, 0.5);
    }
}
