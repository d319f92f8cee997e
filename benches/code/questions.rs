//! NDCG@10 on labelled questions, each asked in a whole checkout.
//!
//! A line is `{"repository": "owner/name", "query": "...", "files": [...]}`, and its checkout is
//! `CHECKOUTS/name`. Each listed file that exists there is relevant.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::fts5::Fts5;
use crate::{Annal, Result, print_scores};

#[derive(Deserialize)]
struct Question {
    repository: String,
    query: String,
    files: Vec<String>,
}

fn ndcg(ranking: &[String], relevant: &[String]) -> f64 {
    let gain = |place: usize| 1.0 / (place as f64 + 2.0).log2();
    let places = (0..ranking.len()).filter(|&place| relevant.contains(&ranking[place]));
    places.map(gain).sum::<f64>() / (0..relevant.len().min(10)).map(gain).sum::<f64>()
}

pub fn run(file: &Path, checkouts: &Path) -> Result<()> {
    let mut by_repository = BTreeMap::<String, Vec<Question>>::new();
    for line in std::fs::read_to_string(file)?.lines() {
        let question: Question = serde_json::from_str(line)?;
        by_repository.entry(question.repository.clone()).or_default().push(question);
    }
    let mut table = Vec::new();
    for (repository, questions) in by_repository {
        let tree = checkouts.join(repository.rsplit('/').next().unwrap_or_default());
        let (annal, fts5, mut scores) = (Annal::new()?, Fts5::load(&tree)?, Vec::new());
        for Question { query, mut files, .. } in questions {
            files.retain(|path| tree.join(path).is_file());
            if !files.is_empty() {
                let rankings = [annal.top_ten(&tree, &query)?, fts5.top_ten(&query)?];
                scores.push(rankings.map(|ranking| ndcg(&ranking, &files)));
            }
        }
        table.push((repository, scores));
    }
    print_scores("NDCG@10", &table);
    Ok(())
}
