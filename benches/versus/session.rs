//! A long session, in which each turn appends 500 bytes from the user and 500 from the model.

use annal::{AppendEntries, BuildContext, Engine, Form, Role};

use crate::measure::{alone, median, milliseconds};
use crate::workload::{self, Result};

pub async fn run(turns: usize) -> Result<()> {
    let (dir, mut rng, mut times) = (workload::folder()?, fastrand::Rng::with_seed(5), Vec::new());
    let engine = Engine::open(&dir).await?;
    for _ in 0..turns {
        let [reply, request] = [(); 2].map(|()| workload::text(&mut rng, 500));
        let turn = async {
            engine
                .append_entries(
                    AppendEntries::new("s")
                        .text(Role::Assistant, &reply)
                        .text(Role::User, &request),
                )
                .await?;
            Ok(engine
                .build_context(BuildContext::default().session("s").form(Form::OpenAi))
                .await?)
        };
        times.push(milliseconds(turn).await?);
    }
    let bytes = engine.stats().await?.bytes;
    engine.close().await;
    alone(
        &format!("append and build at turn {turns}, ms"),
        median(times.split_off(turns.saturating_sub(50))),
    );
    alone("that session's file, MB", bytes as f64 / 1e6);
    Ok(())
}
