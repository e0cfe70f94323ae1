//! Machine code in the forms that other tools take.

mod aarch64;
pub mod assembly;
pub mod elf;
mod x86_64;

use clap::Args;
use surety_core::jit::Symbol;

/// What the code and the functions that it jumps to are called.
#[derive(Args)]
#[command(next_help_heading = "Names in ELF and assembly")]
pub struct Names {
    /// The filter
    #[arg(long, value_name = "NAME", default_value = "surety_filter", value_parser = parse_name)]
    pub symbol: String,
    /// What a socket filter calls for bytes that it cannot read itself, and for ancillaries
    #[arg(long, value_name = "NAME", default_value = "surety_callback", value_parser = parse_name)]
    callback_symbol: String,
    /// The return thunk
    #[arg(long, value_name = "NAME", default_value = "surety_return_thunk", value_parser = parse_name)]
    thunk_symbol: String,
}

impl Names {
    pub fn of(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::ReturnThunk => &self.thunk_symbol,
            Symbol::Callback => &self.callback_symbol,
        }
    }

    /// Whether the filter would jump to itself, or one function would have two jobs.
    pub fn clash(&self) -> bool {
        [&self.callback_symbol, &self.thunk_symbol].contains(&&self.symbol)
            || self.callback_symbol == self.thunk_symbol
    }
}

fn parse_name(name: &str) -> Result<String, &'static str> {
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well
        && name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_')
    {
        Ok(name.into())
    } else {
        Err("expected a C identifier")
    }
}

/// One machine instruction, in the syntax of the GNU assembler.
struct Decoded {
    offset: usize,
    /// All of it, or all but the target of a branch.
    text: String,
    /// The offset that it branches to.
    target: Option<usize>,
}
