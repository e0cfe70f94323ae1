//! Checks the arm64 code of an isolated eBPF program. `core/Surety/Spec/Hive.lean` says what that
//! ensures.

use crate::wire::Request;

/// A program's code, and the kernel's lists for it.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    /// The instructions, of four bytes each.
    pub code: &'a [u8],
    /// The instructions at which the kernel enters it.
    pub entries: &'a [u32],
    /// The run record starts with the shadow's address, and then those of this many helpers.
    pub helpers: u32,
    /// How many bytes at the start of the run record are there for the code to read.
    pub fields: u32,
}

/// What is wrong with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each has its message")]
pub enum Flaw {
    #[error("it is no instruction that isolated code may have")]
    Instruction,
    #[error("it writes a reserved register")]
    ReservedRegister,
    #[error("it accesses memory through a register that may point anywhere")]
    UnconfinedAccess,
    #[error("it reads an unlisted part of the run record")]
    UnlistedField,
    #[error("it calls something that is no listed helper")]
    UnlistedCall,
    #[error("it leads out of the code")]
    StrayBranch,
    #[error("it jumps back without paying fuel for the distance")]
    UnpaidJump,
    #[error("it follows a payment of fuel that has not been tested")]
    UntestedFuel,
    #[error("it leads to an instruction that relies on the one before that")]
    Intrusion,
    #[error("it is an entry, and is missing or relies on the one before it")]
    Entry,
    #[error("the code is too long, or the helpers are not among the fields")]
    Lists,
}

impl Flaw {
    /// In the core's order.
    const ALL: [Flaw; 11] = [
        Flaw::Instruction,
        Flaw::ReservedRegister,
        Flaw::UnconfinedAccess,
        Flaw::UnlistedField,
        Flaw::UnlistedCall,
        Flaw::StrayBranch,
        Flaw::UnpaidJump,
        Flaw::UntestedFuel,
        Flaw::Intrusion,
        Flaw::Entry,
        Flaw::Lists,
    ];
}

/// The first flaw in some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("instruction {index}: {flaw}")]
pub struct Refusal {
    /// Which instruction has it.
    pub index: u32,
    /// What it is.
    pub flaw: Flaw,
}

impl Program<'_> {
    /// Accepts only code that is confined. It takes time in proportion to the code's length.
    pub fn check(&self) -> Result<(), Refusal> {
        let mut request = Request::default();
        request.word(self.helpers).word(self.fields);
        request.length(self.entries.len());
        for &entry in self.entries {
            request.word(entry);
        }
        let mut reply = request.bytes(self.code).send("hive-check");
        match reply.flag() {
            false => Ok(()),
            true => Err(Refusal {
                index: reply.word(),
                flaw: reply.one_of(&Flaw::ALL),
            }),
        }
    }
}
