//! Remembers, converses, builds a context, and then proves what was served: the receipt gives the
//! same bytes after the memories have changed and every view has been rebuilt.

use annal::{BuildContext, Engine, Import, Input, Rebuild, RemoveElement, UpdateElement};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let store = tempfile::tempdir()?;
    let engine = Engine::open(&store).await?.in_project("shop");

    let memories = Input::text(include_str!("data/memories.jsonl"));
    let imported = engine.import_memories(Import::new(memories)).await?;
    let session =
        engine.import_session("chat", Input::text(include_str!("data/transcript.json"))).await?;
    println!("Imported {} memories and {} entries.\n", imported.created, session.entries);

    let served = engine.build_context(BuildContext::default().session("chat").budget(500)).await?;
    println!("{}\n{} of {} tokens.", served.prompt(), served.tokens, served.budget);
    for item in &served.left_out {
        println!("Left out: {} ({})", item.id.as_deref().unwrap_or("older entries"), item.reason);
    }

    let new_policy =
        UpdateElement::new("refunds").content("Refunds over 500 EUR need a supervisor's approval.");
    engine.update_element(new_policy).await?;
    engine.remove_element(RemoveElement::new("tone")).await?;
    engine.rebuild(Rebuild::default()).await?;
    println!("\nChanged one memory, forgot another, and rebuilt every view from the log.");

    let receipt = served.receipt.as_deref().ok_or("the build logged no receipt")?;
    if engine.show_context(receipt).await?.prompt() != served.prompt() {
        return Err("the receipt gave other bytes".into());
    }
    println!("Receipt {receipt} still gives the same {} bytes.", served.prompt().len());

    let verification = engine.verify(None).await?;
    if let Some(damage) = verification.damage {
        return Err(damage.reason.into());
    }
    println!("The log verifies: {}:{}", verification.position, verification.hash);
    engine.close().await;
    Ok(())
}
