use anyhow::{Result, bail};

use super::Bench;
use crate::table::Tables;

pub(super) fn measure(_: &Bench, _: &mut Tables) -> Result<()> {
    bail!("nothing to measure")
}
