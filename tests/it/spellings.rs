//! `agent` and `agent_id`, and their kin, in the JSON of the library's requests.

use std::fmt::Debug;

use annal::operations::other_spelling;
use annal::*;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[track_caller]
fn takes_both<R: DeserializeOwned + JsonSchema + Debug>() {
    let read =
        |json: Value| serde_json::from_str::<R>(&json.to_string()).map(|it| format!("{it:?}"));
    let (schema, id) = (schemars::schema_for!(R).to_value(), Hash::of("id").to_string());
    let names = schema["properties"].as_object().unwrap().keys();
    let pairs: Vec<_> = names.filter_map(|name| Some((name, other_spelling(name)?))).collect();
    assert!(!pairs.is_empty());
    for (name, other) in &pairs {
        assert_eq!(read(json!({other: id})).unwrap(), read(json!({*name: id})).unwrap());
        let both = read(json!({*name: id, other: Hash::of("other")}));
        assert!(both.unwrap_err().to_string().contains("duplicate field"));
    }
}

#[test]
fn a_request_takes_either_spelling_and_not_both() {
    takes_both::<AppendEntries>();
    takes_both::<Audience>();
    takes_both::<BuildContext>();
    takes_both::<CompactSession>();
    takes_both::<DiffFrames>();
    takes_both::<ForkSession>();
    takes_both::<GenerateFrames>();
    takes_both::<GetFrames>();
    takes_both::<ListElements>();
    takes_both::<ListPatterns>();
    takes_both::<ListReceipts>();
    takes_both::<MatchCommand>();
    takes_both::<NewElement>();
    takes_both::<NewPattern>();
    takes_both::<PackRequest>();
    takes_both::<PopEntries>();
    takes_both::<PutFrame>();
    takes_both::<RecordActivity>();
    takes_both::<SearchMemories>();
    takes_both::<SearchSessions>();
    takes_both::<SetState>();
    takes_both::<SetTools>();
}
