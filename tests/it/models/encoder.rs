use annal::{ErrorCode, InstallModel};
use serde_json::json;

use super::tiny::{POSITIONS, TinyBert};
use super::{assert_close, embed, embed_query};
use crate::fixture::*;

const ALL: usize = usize::MAX;
const POOLING: &str = "1_Pooling/config.json";

async fn store_with(model: &TinyBert) -> Store {
    let store = Store::new().await;
    model.install(&store).await.unwrap();
    store
}

#[tokio::test]
async fn vectors_are_those_of_a_plain_forward_pass_whatever_shares_their_batch() {
    let model = TinyBert::new(1);
    let store = store_with(&model).await;
    let texts = ["orders are in postgresql", "", "a", "refunds take 7 days or 2 weeks at the most"];
    let expected = texts.map(|text| model.expected(text, ALL));
    let vectors = embed(&store, &texts.repeat(20)).await.unwrap();
    assert_eq!(vectors.len(), 80);
    vectors.iter().zip(expected.iter().cycle()).for_each(|(a, b)| assert_close(a, b));
    assert_close(&embed_query(&store, "Orders are in PostgreSQL").await.unwrap(), &expected[0]);
    assert!(embed(&store, &[]).await.unwrap().is_empty());
}

#[tokio::test]
async fn half_precision_and_other_names_for_the_tensors_give_the_same_vectors() {
    let model = TinyBert::new(2);
    let old_name =
        |name: &str| name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
    let tensors =
        model.tensors.iter().map(|(name, it)| (format!("bert.{}", old_name(name)), it.clone()));
    for saved in [
        TinyBert { dtype: "F16", ..model.clone() },
        TinyBert { dtype: "BF16", ..model.clone() },
        TinyBert { tensors: tensors.collect(), ..model.clone() },
    ] {
        let store = store_with(&saved).await;
        assert_close(&embed_query(&store, "a text").await.unwrap(), &model.expected("a text", ALL));
    }
}

#[tokio::test]
async fn the_pooling_and_the_prefixes_are_those_of_the_model_s_files() {
    let prompts = json!({"query": "q ", "document": "", "passage": "p "});
    for (key, value, pooled) in [
        ("pooling_mode_cls_token", json!(true), 1),
        ("pooling_mode", json!("cls"), 1),
        ("pooling_mode_mean_tokens", json!(true), ALL),
    ] {
        let model = TinyBert::new(3).with(POOLING, key, value);
        let model = model.with("config_sentence_transformers.json", "prompts", prompts.clone());
        let store = store_with(&model).await;
        assert_close(
            &embed_query(&store, "text").await.unwrap(),
            &model.expected("q text", pooled),
        );
        assert_close(
            &embed(&store, &["text"]).await.unwrap()[0],
            &model.expected("p text", pooled),
        );
    }
}

#[tokio::test]
async fn a_long_text_is_embedded_by_its_start() {
    let long = "a ".repeat(40) + &"é b ".repeat(200_000);
    let plain = TinyBert::new(4);
    for (model, kept) in [
        (plain.clone().with("sentence_bert_config.json", "max_seq_length", json!(12)), 10),
        (plain.clone().with("tokenizer_config.json", "model_max_length", json!(7)), 5),
    ] {
        let vectors = embed(&*store_with(&model).await, &[&long]).await.unwrap();
        assert_close(&vectors[0], &model.expected(&"a ".repeat(kept), ALL));
    }
    let unlimited = plain.with("tokenizer_config.json", "model_max_length", json!(1e30));
    let vectors = embed(&*store_with(&unlimited).await, &[&"a ".repeat(999)]).await.unwrap();
    assert_close(&vectors[0], &unlimited.expected(&"a ".repeat(POSITIONS - 2), ALL));
}

#[tokio::test]
async fn another_architecture_is_refused_with_the_reason() {
    let (store, model) = (Store::new().await, TinyBert::new(5));
    let config = |key, value| model.clone().with("config.json", key, value);
    let modules = |class, path| {
        model.clone().with("modules.json", "", json!([{"type": class, "path": path}]))
    };
    let tokenizer = |key, value| model.clone().with("tokenizer.json", key, value);
    let mut not_numbers = model.clone();
    not_numbers.tensors.get_mut("embeddings.LayerNorm.bias").unwrap().1[0] = f32::NAN;
    for (model, saying) in [
        (config("", json!({"model_type": "mpnet"})), r#"`model_type` is "mpnet""#),
        (config("hidden_act", json!("relu")), "`hidden_act`"),
        (config("position_embedding_type", json!("alibi")), "`position_embedding_type`"),
        (config("num_attention_heads", json!(5)), "does not divide"),
        (config("num_attention_heads", json!(0)), "config.json: invalid value"),
        (config("num_hidden_layers", json!(4_000_000_000_u32)), "no tensor encoder.layer."),
        (
            config("intermediate_size", json!(4_000_000_000_u32)),
            "config.json says [4000000000, 24]",
        ),
        (config("", json!([])), "config.json"),
        (modules("sentence_transformers.models.Dense", "2_Dense"), "Dense"),
        (modules("sentence_transformers.models.Pooling", "1_Pooling"), POOLING),
        (model.clone().with(POOLING, "pooling_mode_max_tokens", json!(true)), "mean or CLS"),
        (
            model.clone().with("sentence_bert_config.json", "max_seq_length", json!(1)),
            "leaves none",
        ),
        (tokenizer("model", json!(1)), "tokenizer.json"),
        (tokenizer("normalizer", json!({"type": "Precompiled"})), "tokenizer.json"),
        (
            tokenizer(
                "post_processor",
                json!({"type": "BertProcessing", "cls": ["x", 999], "sep": ["y", 2]}),
            ),
            "the token 999",
        ),
        (TinyBert { dtype: "I32", ..model.clone() }, "not F32, F16 or BF16"),
        (not_numbers, "not numbers"),
    ] {
        refused(model.install(&store).await, ErrorCode::InvalidInput, saying);
    }
    assert!(store.embedder().unwrap().is_none());
}

#[tokio::test]
async fn an_odd_file_is_refused_with_its_name_and_a_byte_order_mark_is_not_odd() {
    let (store, model) = (Store::new().await, TinyBert::new(6));
    let install = async |path, bytes: &[u8]| {
        let folder = model.folder();
        write_file(&folder, path, bytes);
        store.install_model(InstallModel::default().folder(folder.path())).await
    };
    let files = model.contents();
    let weights = &files["model.safetensors"];
    for (bytes, saying) in [
        (&weights[..0], "it is cut short"),
        (&weights[..100], "it is cut short"),
        (&weights[..weights.len() - 1], "it has"),
        (&[&weights[..], b" "].concat(), "it has"),
        (b"\x02\0\0\0\0\0\0\0[]", "its header is malformed"),
        (b"version 1\noid sha256:0\n", "it is a Git LFS pointer"),
        (b"<!doctype html>", "it is not in the safetensors format"),
    ] {
        let saying = format!("model.safetensors: {saying}");
        refused(install("model.safetensors", bytes).await, ErrorCode::InvalidInput, &saying);
    }
    for path in ["config.json", "tokenizer.json"] {
        refused(install(path, &files[path][..50]).await, ErrorCode::InvalidInput, path);
        refused(install(path, b"\xff\xfe{\0}\0").await, ErrorCode::InvalidInput, "not UTF-8");
        install(path, &["\u{feff}".as_bytes(), &files[path]].concat()).await.unwrap();
    }
}
