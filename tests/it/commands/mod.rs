//! The command map.

mod cli;
mod learning;
mod lifetimes;
mod loading;
mod matching;
mod tools;

use annal::{Engine, MatchCommand, NewPattern, PatternOutcome};

/// A pattern whose id is its tool.
fn pattern(trigger: &str, tool: &str) -> NewPattern {
    NewPattern::new(trigger, tool).id(tool)
}

async fn add(engine: &Engine, patterns: impl IntoIterator<Item = NewPattern>) {
    for pattern in patterns {
        engine.add_pattern(pattern).await.unwrap();
    }
}

/// The tool and its parameters, or the reason and the candidates.
async fn answer(engine: &Engine, request: MatchCommand) -> String {
    let found = engine.match_command(request).await.unwrap();
    assert_eq!(found.matched, found.reason.is_none());
    match found.reason {
        None => format!("{} {}", found.tool.unwrap(), found.parameters.unwrap()),
        Some(reason) => {
            assert_eq!((found.tool, found.parameters), (None, None));
            found.candidates.iter().fold(reason.to_string(), |text, it| text + " " + &it.pattern)
        }
    }
}

async fn check(engine: &Engine, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(answer(engine, MatchCommand::new(*text)).await, *expected, "for {text:?}");
    }
}

/// The confidence after these outcomes.
async fn record(engine: &Engine, id: &str, success: bool, times: usize) -> f64 {
    let mut confidence = f64::NAN;
    for _ in 0..times {
        confidence =
            engine.record_outcome(PatternOutcome::new(id, success)).await.unwrap().confidence;
    }
    confidence
}
