//! What one line of a log tells.

use surety_core::Abi;

/// A call that a log records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Logged {
    /// The ABI that it came from.
    pub abi: Abi,
    /// Its number, as a filter sees it.
    pub number: u32,
    /// The arguments that the line shows.
    pub arguments: [Option<u64>; 6],
    /// For `clone3`, the flags that lie in memory, if the line shows them.
    pub clone_flags: Option<u64>,
    /// The path of the program's file, if the line tells.
    pub file: Option<String>,
    /// The name of the calling thread, if the line tells.
    pub thread_name: Option<String>,
}

impl Logged {
    pub(super) const fn new(abi: Abi, number: u32) -> Self {
        Logged {
            abi,
            number,
            arguments: [None; 6],
            clone_flags: None,
            file: None,
            thread_name: None,
        }
    }

    /// The best name that the line has for the program.
    pub fn program(&self) -> Option<&str> {
        self.file.as_deref().or(self.thread_name.as_deref())
    }

    /// Whether the program has this path, this file name or this thread name.
    pub fn is_from(&self, program: &str) -> bool {
        // Linux cuts a thread's name to this many bytes.
        const LONGEST_NAME: usize = 15;
        let file = self.file.as_deref();
        let cut = program.get(..LONGEST_NAME).unwrap_or(program);
        file.is_some_and(|it| it == program || it.rsplit('/').next() == Some(program))
            || self.thread_name.as_deref() == Some(cut)
    }
}
