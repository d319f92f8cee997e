//! What an idempotency key covers of each command: the request, as any checkout would make it.

use annal_events::Hash;

use super::{Enqueue, GenerateFrames, ImportFrames, PlaceFrame, PutFrame, Scan};
use crate::Result;
use crate::command::digest_of;
use crate::workspace::{Site, Target};

fn portable(request: &GenerateFrames, site: &Site) -> GenerateFrames {
    let target = match &request.target {
        Target::Path(given) => Target::Path(site.portable(given)),
        node => node.clone(),
    };
    GenerateFrames { target, ..request.clone() }
}

pub(super) fn scan(Scan { site, then }: &Scan) -> Result<Hash> {
    digest_of::<Scan>(&then.as_ref().map(|(_, request)| portable(request, site)))
}

pub(crate) fn enqueue(Enqueue { site, request, .. }: &Enqueue) -> Result<Hash> {
    digest_of::<Enqueue>(&portable(request, site))
}

pub(super) fn put(PlaceFrame { request, destination }: &PlaceFrame) -> Result<Hash> {
    let target = match &request.target {
        Target::Path(_) => destination.path.as_str().into(),
        node => node.clone(),
    };
    let request = PutFrame { target, ..request.clone() };
    digest_of::<PlaceFrame>(&PlaceFrame { request, destination: destination.clone() })
}

pub(super) fn import(import: &ImportFrames) -> Result<Hash> {
    digest_of::<ImportFrames>(&(&import.frames, import.allow_secrets, import.input))
}
