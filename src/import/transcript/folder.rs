//! Reading an exported folder as one transcript, in the order that its entries had.

use std::collections::VecDeque;
use std::path::Path;

use super::{Envelope, Exported, SHAPE};
use crate::input::{Item, Piece, split};
use crate::session_files::{WINDOW_FILE, is_archive};
use crate::{Error, Input, Result};

const HINT: &str =
    "a folder needs all the JSON files of one export; a single file can be imported alone";

/// Gives each item its own file as its place.
fn read_file(dir: &Path, name: &str, emit: &mut dyn FnMut(Item, bool) -> Result<()>) -> Result<()> {
    if !dir.join(name).exists() {
        return Err(Error::invalid(format!("{} has no {name}", dir.display())).with_hint(HINT));
    }
    let input = Input::path(dir.join(name));
    let name = input.name().to_owned();
    split(input, &SHAPE, &mut |piece| {
        let (Piece::Item(item) | Piece::Envelope(item)) = piece;
        let placed = Item { file: Some(item.place(&name)), json: item.json.clone(), ..*item };
        emit(placed, matches!(piece, Piece::Envelope(_)))
    })
}

fn index(item: &Item) -> Option<u64> {
    Exported::of(item).map(|it| it.index)
}

/// The names of the archives, and the system messages that open the window's file. If those are the
/// prompt, they may belong among the archived entries.
fn survey(dir: &Path) -> Result<(Vec<String>, VecDeque<Item>)> {
    let (mut envelope, mut opening, mut is_opening) = (Envelope::default(), VecDeque::new(), true);
    read_file(dir, WINDOW_FILE, &mut |item, is_envelope| {
        if is_envelope {
            return envelope.absorb(&item.json, 0..0).map_err(|error| error.at(item.place("")));
        }
        let is_system = |entry: serde_json::Value| entry["role"] == "system";
        is_opening =
            is_opening && index(&item).is_some() && item.json.decode().is_ok_and(is_system);
        opening.extend(is_opening.then_some(item));
        Ok(())
    })?;
    match envelope.archives.iter().find(|name| !is_archive(name)) {
        Some(name) => Err(Error::invalid(format!("`archives` in {WINDOW_FILE} lists {name}"))
            .with_hint(
                "an archive lies beside that file, with a name such as archive_001000.json",
            )),
        None => Ok((envelope.archives, opening)),
    }
}

/// Returns how many entries follow the archives, if there are any of those.
pub(super) fn read(
    dir: &Path,
    emit: &mut dyn FnMut(Piece<'_>) -> Result<()>,
) -> Result<Option<u64>> {
    let (archives, mut opening) = survey(dir)?;
    let mut placed_early = 0;
    for name in &archives {
        read_file(dir, name, &mut |item, is_envelope| {
            if is_envelope {
                return Ok(());
            }
            let own = index(&item);
            while let Some(prompt) = opening.pop_front_if(|prompt| index(prompt) < own) {
                emit(Piece::Item(&prompt))?;
                placed_early += 1;
            }
            emit(Piece::Item(&item))
        })?;
    }
    let mut window = 0;
    read_file(dir, WINDOW_FILE, &mut |item, is_envelope| {
        if is_envelope {
            emit(Piece::Envelope(&item))
        } else if placed_early > 0 {
            placed_early -= 1;
            Ok(())
        } else {
            window += 1;
            emit(Piece::Item(&item))
        }
    })?;
    Ok((!archives.is_empty()).then_some(window))
}
