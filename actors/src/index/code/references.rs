//! References between the files that match. The best few lend a share of their scores to the files
//! that define the names on their best lines, so that a caller brings the code that does the work.

use foldhash::HashSet;

use super::lines::{Line, Matcher, WINDOW};
use super::shape::{Shape, shape};
use super::terms::{digest, each_word, parts};

const LENDERS: usize = 5;
const SHARE: f32 = 0.1;

/// The digests of names.
#[derive(Default)]
pub(super) struct References {
    /// Only those that have a term of the question.
    defined: HashSet<u64>,
    used: HashSet<u64>,
}

impl References {
    pub(super) fn of(text: &str, matched: &[Line], matcher: &Matcher) -> Self {
        let (mut names, lines) = (Self::default(), Vec::from_iter(text.lines()));
        let text_of = |line: &Line| lines[line.number as usize - 1];
        for line in matched.iter().filter(|line| line.name > 0.0) {
            if let Shape::Definition(name, _) = shape(text_of(line)) {
                names.defined.insert(digest(name));
            }
        }
        for line in matcher.best_window(matched, WINDOW).0 {
            each_word(text_of(line), |word| {
                // A plain word may be anybody's.
                if parts(word).len() > 1 && !names.defined.contains(&digest(word)) {
                    names.used.insert(digest(word));
                }
            });
        }
        names
    }
}

/// What each file is lent, given its references and its score.
pub(super) fn lent(files: &[(&References, f32)]) -> Vec<f32> {
    let mut lenders = files.to_vec();
    lenders.sort_by(|a, b| b.1.total_cmp(&a.1));
    lenders.truncate(LENDERS);
    let lent = |(own, _): &(&References, f32)| {
        let users = lenders.iter().filter(|(lender, _)| !lender.used.is_disjoint(&own.defined));
        SHARE * users.map(|(_, score)| score).sum::<f32>()
    };
    files.iter().map(lent).collect()
}
