//! `gistr mcp`

use std::path::PathBuf;

use gistr_server::mcp::{self, Roots};

use crate::args::registry::RegistryArgs;
use crate::failure::Failure;

/// The arguments of `gistr mcp`.
#[derive(clap::Args)]
pub struct Args {
    /// A folder that the agent may read; repeatable. Nothing else is read, whatever a link says
    #[arg(long, value_name = "DIR", required = true)]
    root: Vec<PathBuf>,
    #[command(flatten)]
    registry: RegistryArgs,
}

/// Runs `gistr mcp`.
pub fn run(args: &Args) -> Result<(), Failure> {
    let roots = Roots::new(&args.root)?;
    mcp::serve(args.registry.load()?, roots)
        .map_err(|error| Failure::Failed(format!("the connection failed: {error}")))
}
