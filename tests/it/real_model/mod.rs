//! Tests against a real model, whose server speaks the OpenAI and Anthropic forms and takes the key
//! `test`. They assert on the protocol and the usage, never on the text.
//!
//! `ANNAL_TEST_MODEL_URL=URL cargo test --test it real_model -- --ignored`

mod frames;
mod learning;
mod sessions;

/// The server's base URL, without `/v1`.
pub fn url() -> String {
    let url = std::env::var("ANNAL_TEST_MODEL_URL")
        .expect("set ANNAL_TEST_MODEL_URL to the base URL of a model's server");
    url.trim_end_matches('/').into()
}
