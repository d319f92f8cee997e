//! Recall@10 on LoCoMo (Maharana et al., 2024), beside SQLite's FTS5.
//!
//! `cargo bench --bench recall -- PATH/locomo10.json [MODEL_FOLDER]`. The data is not in this
//! repository. Without a path it runs on a few lines of our own, which only shows that it runs.

use std::collections::HashSet;

use annal::{Engine, Import, Input, InstallModel, SearchMemories, UpdateIndexes};
use jiff::civil::DateTime;
use regex::Regex;
use rusqlite::Connection;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const STOP_WORDS: &str = "a an and are as at be by did do does for from had has have he her his how in is it its \
    of on or she that the their they this to was were what when where which who why will with would";

/// Each turn is a memory, with one project a dialogue, and a source and a time for each sitting.
fn turns(dialogue: &Value) -> Result<Vec<Value>> {
    let (mut turns, conversation) = (Vec::new(), &dialogue["conversation"]);
    for source in (1..100).map(|number| format!("session_{number}")) {
        for turn in conversation[&source].as_array().into_iter().flatten() {
            let time = conversation[format!("{source}_date_time")].as_str();
            let time =
                DateTime::strptime("%I:%M %p on %d %B, %Y", time.ok_or("a sitting has no time")?)?;
            let said = turn["speaker"].as_str().zip(turn["text"].as_str());
            let (speaker, text) = said.ok_or("a turn has no speaker or no text")?;
            turns.push(json!({
                "id": turn["dia_id"],
                "content": format!("{speaker}: {text}"),
                "source": source,
                "created_at": format!("{time}Z"),
            }));
        }
    }
    Ok(turns)
}

/// The questions of categories 1 to 4 that have evidence, each with the ids of its turns.
fn questions(dialogue: &Value) -> Result<Vec<(&str, HashSet<String>)>> {
    let turn_id = Regex::new(r"D\d+:\d+")?;
    let mut questions = Vec::new();
    for question in dialogue["qa"].as_array().ok_or("a dialogue has no `qa`")? {
        let evidence: HashSet<_> = turn_id
            .find_iter(&question["evidence"].to_string())
            .map(|id| id.as_str().into())
            .collect();
        if matches!(question["category"].as_u64(), Some(1..=4)) && !evidence.is_empty() {
            questions
                .push((question["question"].as_str().ok_or("a question has no text")?, evidence));
        }
    }
    Ok(questions)
}

/// Porter stemming and BM25, with stop words dropped from the query.
fn fts5_top_ten(sqlite: &Connection, question: &str) -> Result<Vec<String>> {
    let words = question.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    let words: Vec<_> = words
        .filter(|word| !word.is_empty() && !STOP_WORDS.split(' ').any(|stop| stop == word))
        .collect();
    let mut select =
        sqlite.prepare_cached("SELECT id FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT 10")?;
    let ids = select.query_map([format!("\"{}\"", words.join("\" OR \""))], |row| row.get(0))?;
    Ok(ids.collect::<rusqlite::Result<_>>()?)
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut paths = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let dialogues: Vec<Value> = match paths.next() {
        Some(path) => serde_json::from_str(&std::fs::read_to_string(path)?)?,
        None => serde_json::from_str(include_str!("data/dialogue.json"))?,
    };
    let store = tempfile::tempdir()?;
    let engine = Engine::open(&store).await?;
    if let Some(folder) = paths.next() {
        engine.install_model(InstallModel::default().folder(folder)).await?;
    }
    println!("dialogue  questions  annal   FTS5");
    let (mut asked, mut totals) = (0, [0.0; 2]);
    for (number, dialogue) in (1..).zip(&dialogues) {
        let (project, turns) = (engine.in_project(number.to_string()), turns(dialogue)?);
        project.import_memories(Import::new(Input::text(json!(turns).to_string()))).await?;
        engine.update_indexes(UpdateIndexes::default()).await?;
        let sqlite = Connection::open_in_memory()?;
        sqlite.execute_batch(
            "CREATE VIRTUAL TABLE turns USING fts5(id UNINDEXED, content, tokenize = 'porter')",
        )?;
        for turn in &turns {
            sqlite.execute(
                "INSERT INTO turns VALUES (?, ?)",
                [turn["id"].as_str(), turn["content"].as_str()],
            )?;
        }

        let (questions, mut sums) = (questions(dialogue)?, [0.0; 2]);
        for (question, evidence) in &questions {
            let hits =
                project.search_memories(SearchMemories::new(*question).limit(10)).await?.memories;
            let rankings = [
                hits.into_iter().map(|hit| hit.memory.id).collect(),
                fts5_top_ten(&sqlite, question)?,
            ];
            for (sum, ids) in sums.iter_mut().zip(rankings) {
                *sum += ids.iter().filter(|id| evidence.contains(*id)).count() as f64
                    / evidence.len() as f64;
            }
        }
        let [ours, theirs] = sums.map(|sum| sum / questions.len() as f64);
        println!("{number:>8}  {:>9}  {ours:.3}  {theirs:.3}", questions.len());
        asked += questions.len();
        totals = [totals[0] + sums[0], totals[1] + sums[1]];
    }
    let [ours, theirs] = totals.map(|sum| sum / asked as f64);
    println!("     all  {asked:>9}  {ours:.3}  {theirs:.3}");
    engine.close().await;
    Ok(())
}
