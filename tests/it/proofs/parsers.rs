//! Every parser: mangled input is accepted or refused cleanly, and sound input is read as it was meant.

use std::io::Cursor;

use annal::{
    Import, Input, Json, LoadPatterns, MatchCommand, NewPattern, Options, Period, Timestamp,
    Tokenizer,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::disk::{Answer, tapped};
use super::feed::{IMPORTERS, Mill, Parser};
use super::{sized, workload};
use crate::fixture::{Store, block_on, seeded};

const ODD: &[&[u8]] = &[
    b"",
    b"\"\"",
    b"null",
    b"true",
    b"[]",
    b"{}",
    b"[[",
    b"]]",
    b"{",
    b"}",
    b"\"",
    b"'",
    b"\\",
    b",",
    b":",
    b"*",
    b"${",
    b"|",
    b"\n",
    b"\r",
    b" ",
    b"---",
    b"&",
    b"<",
    b"-1",
    b"0",
    b"1e999",
    b"18446744073709551615",
    b"\"\\ud800\"",
    b"\0",
    b"\xff",
    b"\xdd\xff\xff\xff\xff",
    b"\xcf\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\xef\xbb\xbf",
    "İ".as_bytes(),
    "\u{301}".as_bytes(),
    "\"文🙂\"".as_bytes(),
    "\u{fffc}".as_bytes(),
];

/// A sample in which a few tokens are replaced by, or followed by, odd ones or others of its own.
fn mangled(parser: Parser) -> impl Strategy<Value = Vec<u8>> {
    let token = if parser == Parser::Record { r"(?s-u)." } else { r#"(?s)"[^" ]*"|\w+|\s+|."# };
    let token = regex::bytes::Regex::new(token).unwrap();
    let edits = prop::collection::vec((any::<Index>(), any::<Index>(), 0..16), 1..4);
    (select(parser.samples()), edits).prop_map(move |(sample, edits)| {
        let own: Vec<_> = token.find_iter(&sample).map(|token| token.as_bytes()).collect();
        let is_value = |at: &usize| {
            own[*at].len() > 1 && !own[*at].trim_ascii().is_empty()
                || own[*at][0].is_ascii_alphanumeric()
        };
        let values: Vec<_> = (0..own.len()).filter(is_value).collect();
        let mut tokens = own.clone();
        for (at, with, how) in edits {
            // Most edits leave the punctuation alone, and so get past the syntax.
            match how {
                0 => tokens[at.index(own.len())..].fill(b""),
                1..4 => tokens[at.index(own.len())] = *with.get(ODD),
                4..6 => tokens.insert(at.index(own.len()), *with.get(ODD)),
                6..11 => tokens[*at.get(&values)] = *with.get(ODD),
                _ => tokens[*at.get(&values)] = own[*with.get(&values)],
            }
        }
        tokens.concat()
    })
}

/// Returns how many inputs were accepted, or the smallest that breaks a rule.
fn grind(mill: &Mill, parser: Parser, cases: u32) -> Result<u32, String> {
    let accepted = std::cell::Cell::new(0);
    let config = proptest::test_runner::Config { max_shrink_iters: 50, ..seeded(cases) };
    let outcome = TestRunner::new(config).run(&mangled(parser), |bytes| {
        accepted.set(accepted.get() + u32::from(mill.feed(parser, &bytes)));
        Ok(())
    });
    outcome.map(|()| accepted.get()).map_err(|error| match error {
        proptest::test_runner::TestError::Fail(why, bytes) => {
            format!("{parser:?}: {why}: {}", bytes.escape_ascii())
        }
        other => other.to_string(),
    })
}

fn check(parsers: &[Parser], cases: u32) {
    for &parser in parsers {
        let mill = Mill::default();
        for sample in parser.samples() {
            assert!(mill.feed(parser, &sample), "{parser:?} refuses {}", sample.escape_ascii());
        }
        let accepted = grind(&mill, parser, cases).unwrap();
        assert!(accepted > 0, "nothing got past the syntax of {parser:?}");
        println!("{parser:?}: {cases} inputs, {accepted} accepted");
    }
}

#[test]
fn a_mangled_record_is_decoded_or_refused() {
    check(&[Parser::Record], sized(2000, 100_000));
}

#[test]
fn a_mangled_file_is_imported_whole_and_once_or_not_at_all() {
    check(&IMPORTERS, sized(40, 1000));
}

#[test]
fn a_mangled_trigger_or_template_gives_a_call_or_a_refusal() {
    check(&[Parser::Trigger], sized(400, 20_000));
}

#[test]
fn no_argument_or_source_file_causes_a_panic() {
    check(&[Parser::TreeTemplate, Parser::Argument], sized(60, 1000));
    check(&[Parser::Source], sized(5, 200));
}

#[test]
fn the_mill_finds_a_panic_that_the_engine_has_caught() {
    struct Ascii;
    impl Tokenizer for Ascii {
        fn name(&self) -> &str {
            "ascii"
        }

        fn count(&self, text: &str) -> u64 {
            assert!(text.is_ascii());
            1
        }
    }
    let mill = Mill::with(Options::default().tokenizer(Ascii));
    assert!(grind(&mill, Parser::Memories, 2000).unwrap_err().contains("Damaged"));
}

/// Text that is full of what the formats give a meaning to.
fn awkward() -> impl Strategy<Value = String> {
    r#"x[ab \\"'{}\[\]<>&:,#$*|é文🙂-]{0,12}x"#
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        awkward().prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((awkward(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn encoded(text: &str, encoding: usize) -> Vec<u8> {
    let text = if encoding.is_multiple_of(2) {
        text.into()
    } else {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    };
    match encoding / 2 {
        0 => text.into_bytes(),
        1 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

fn store() -> Store {
    block_on(Store::with(tapped(workload::options(), |_| Answer::Do)))
}

proptest! {
    #![proptest_config(seeded(sized(200, 10_000)))]

    #[test]
    fn json_loses_only_the_space_between_its_tokens(value in values()) {
        let json: Json = format!(" {value:#}\r\n").parse().unwrap();
        prop_assert_eq!(json.as_str(), value.to_string());
    }

    #[test]
    fn a_time_reads_the_same_in_every_spelling(minute in 17_000_000..160_000_000i64) {
        let time = Timestamp::from_second(minute * 60).unwrap();
        let spellings = [
            "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M:%S +0000", "%a, %d %b %Y %H:%M:%S GMT",
            "%B %-d, %Y %-I:%M %p", "%s", "%s000",
        ];
        for spelling in spellings.map(|format| time.strftime(format).to_string()) {
            prop_assert_eq!(spelling.parse::<Period>().map(Period::start), Ok(time), "{}", spelling);
        }
    }
}

proptest! {
    #![proptest_config(seeded(sized(12, 300)))]

    #[test]
    fn memories_read_the_same_in_every_wrapping_and_encoding(
        memories in prop::collection::vec((awkward(), values()), 1..4),
        wrapping in 0..3usize,
        encoding in 0..6usize,
    ) {
        let item = |(n, (content, value)): (usize, &(String, Value))| {
            json!({"id": n, "content": content, "metadata": {"memories": [value]}})
        };
        let items: Vec<_> = memories.iter().enumerate().map(item).collect();
        let lines = items.iter().map(|item| format!("{item}\n")).collect();
        let text = [lines, format!("{:#}", json!(items)), format!("{:#}", json!({"memories": items}))];
        let (store, input) = (store(), Input::stream("file", Cursor::new(encoded(&text[wrapping], encoding))));
        block_on(store.import_memories(Import::new(input))).unwrap();
        for (n, (content, value)) in memories.iter().enumerate() {
            let read = block_on(store.get_element(&n.to_string())).unwrap();
            prop_assert_eq!(&read.content, content);
            prop_assert_eq!(read.metadata["memories"].as_str(), json!([value]).to_string());
        }
    }

    #[test]
    fn front_matter_means_what_the_same_json_does(name in awkward(), value in values(), encoding in 0..6usize) {
        let (store, dir) = (store(), tempfile::tempdir().unwrap());
        let note = format!("---\nid: n\nname: {}\nextra: {}\n---\nBody\n", json!(name), json!([value]));
        std::fs::write(dir.path().join("n.md"), encoded(&note, encoding)).unwrap();
        block_on(store.import_memories(Import::new(Input::path(dir.path())))).unwrap();
        let read = block_on(store.get_element("n")).unwrap();
        prop_assert_eq!(read.metadata["extra"].decode::<Value>().unwrap(), json!([value]));
        prop_assert_eq!((read.name, &*read.content), (name, "Body"));
    }

    #[test]
    fn an_escaped_text_passes_through_xml_a_trigger_and_a_template(word in awkward(), text in awkward(), said in "x[a$\"{}]{0,6}x") {
        let trigger = regex::Regex::new(r"[\\*{}]").unwrap().replace_all(&word, r"\$0") + " {rest}";
        let template = text.replace("${", "$${") + "${rest}";
        let escape = |text: &str| quick_xml::escape::escape(text).into_owned();
        let xml = format!(
            "<CommandMap><Pattern><Linguistic><Trigger>{}</Trigger></Linguistic><ToolMapping><Tool>t</Tool>\
             <Parameters><Parameter name='p' value='{}'/></Parameters></ToolMapping></Pattern></CommandMap>",
            escape(&trigger),
            escape(&template),
        );
        let store = store();
        let (loaded, added) = (store.in_project("xml"), store.in_project("direct"));
        block_on(loaded.load_patterns(LoadPatterns::new(Input::text(xml)))).unwrap();
        let parameters = Json::object([("p", Json::string(&template))]);
        block_on(added.add_pattern(NewPattern::new(trigger, "t").parameters(parameters))).unwrap();
        for engine in [loaded, added] {
            let call = block_on(engine.match_command(MatchCommand::new(format!("{word} {said}")))).unwrap();
            prop_assert_eq!(call.parameters, Some(Json::object([("p", Json::string(&format!("{text}{said}")))])));
        }
    }
}
