//! What a provider and the outliner are shown of a file.

use annal::{ErrorCode, GenerateFrames};

use crate::desk::*;
use crate::fixture::*;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

async fn outline(desk: &Desk, path: &str, bytes: impl AsRef<[u8]>) -> String {
    desk.write(path, bytes);
    desk.scan().await.unwrap();
    desk.generate_frames(GenerateFrames::new(path).writer("outline")).await.unwrap();
    desk.frames(path).await.remove(0).content
}

#[tokio::test]
async fn passwords_are_neither_sent_nor_outlined() {
    let desk = Desk::new(&[]).await;
    let settings = "password: hunter\nurl: postgres://app:hunter@db/shop\nuser: ${USER}";
    let masked = "password: [masked]\nurl: postgres://app:[masked]@db/shop\nuser: ${USER}";
    assert_eq!(outline(&desk, "a.yml", settings).await, masked);
    assert_eq!(outline(&desk, "b.yml", utf16(settings, u16::to_le_bytes)).await, masked);
    desk.generate("a.yml").await;
    assert_eq!(desk.model.prompts()[0].material, masked);
    let code = "def connect(password='hunter'): pass";
    assert_eq!(outline(&desk, "c.py", code).await, "def connect(password='[masked]')");
}

#[tokio::test]
async fn a_source_file_that_is_not_utf_8_is_text() {
    let desk = Desk::new(&[]).await;
    let shift_jis = b"def save():\n    pass # \x92\x8d\x95\xb6\x82\xf0\x95\xdb\x91\xb6\n";
    assert_eq!(outline(&desk, "a.py", shift_jis).await, "def save()");
    for (path, order) in [("le.py", u16::to_le_bytes as fn(_) -> _), ("be.py", u16::to_be_bytes)] {
        let bytes = utf16("def save():\r\n    '''保存'''\r\n", order);
        assert_eq!(outline(&desk, path, bytes).await, "def save() — 保存");
    }
}

#[tokio::test]
async fn a_token_in_utf_16_keeps_its_file_from_being_sent() {
    let desk = Desk::new(&[]).await;
    desk.write("a.txt", utf16(&format!("AKIA{}", "A1".repeat(8)), u16::to_le_bytes));
    desk.scan().await.unwrap();
    let sent = desk.generate_frames(GenerateFrames::new("a.txt")).await;
    refused(sent, ErrorCode::InvalidInput, "holds a credential");
}

#[tokio::test]
async fn a_provider_is_shown_a_notebook_s_cells() {
    let notebook = r#"{"cells": [{"cell_type": "markdown", "source": "Churn\nby month"},
        {"cell_type": "code", "source": ["password = \"hunter\"\n", "run()"], "outputs": ["noise"]}]}"#;
    let desk = Desk::new(&[("a.ipynb", notebook)]).await;
    desk.generate("a.ipynb").await;
    assert_eq!(
        desk.model.prompts()[0].material,
        "# %% cell 1 [markdown]\n# Churn\n# by month\n# %% cell 2\npassword = \"[masked]\"\nrun()\n"
    );
}
