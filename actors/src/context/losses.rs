//! Telling the caller what a request lacks of the entries and tools in its window.
//!
//! That follows from rendering the receipt, so it is not stored, and a replay says the same.

use annal_events::event::{Form, Omission};
use itertools::Itertools;

use super::layout::Loss;
use super::{Context, ContextItem, ItemKind};

/// As many as a receipt lists.
const MAX_LISTED: usize = 50;
const MAX_NAMED: usize = 8;

fn item(Loss { entry, name, why }: &Loss) -> ContextItem {
    let item = match *entry {
        Some(index) => ContextItem::run(ItemKind::Content, why.as_str(), &(index..index + 1)),
        None => ContextItem::new(ItemKind::Tools, why.as_str()),
    };
    ContextItem { name: Some(name.clone()), ..item }
}

pub(super) fn report(context: &mut Context, losses: &[Loss], has_waiting_notices: bool) {
    let losses: Vec<_> = losses.iter().unique().collect();
    for loss in &losses {
        *context.left_out_counts.entry(loss.why).or_default() += 1;
    }
    // Each list gets at least half of the room.
    let room =
        MAX_LISTED.saturating_sub(context.left_out.len()).max(MAX_LISTED / 2).min(losses.len());
    context.left_out.truncate(MAX_LISTED - room);
    context.left_out.extend(losses.iter().take(room).map(|loss| item(loss)));

    let unsupported = losses.iter().filter(|loss| loss.why == Omission::Unsupported);
    let mut names = unsupported.map(|loss| &loss.name).unique();
    let named = names.by_ref().take(MAX_NAMED).map(|name| format!("{name:?}")).join(", ");
    // Nobody expects more than text of the text form.
    if !named.is_empty() && context.form != Form::Text {
        let more = if names.next().is_some() { " and more" } else { "" };
        context.warnings.push(format!(
            "left out, as this {} request cannot carry it: {named}{more}",
            context.form
        ));
    }
    if context.prefix_break.is_some() && losses.iter().any(|it| it.why == Omission::Unsigned) {
        let warning =
            "earlier thinking was left out, since its signature binds the prefix that has changed";
        context.warnings.push(warning.into());
    }
    if has_waiting_notices {
        let warning = "the notices that come last in `included` wait for the end of the provider's paused turn";
        context.warnings.push(warning.into());
    }
}
