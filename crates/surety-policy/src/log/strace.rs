//! The output of `strace`, with or without `-f` and the options that add times and addresses.

use std::collections::HashMap;
use std::rc::Rc;

use surety_core::Abi;

use super::Logged;
use super::arguments::Written;

/// How many threads are kept track of. More are alive only if the trace leaves out their ends.
const MOST_THREADS: usize = 1 << 16;
/// Linux's `PATH_MAX`.
const LONGEST_PATH: usize = 4096;

const FORKS: [&str; 4] = ["clone", "clone3", "fork", "vfork"];

#[derive(Clone)]
struct Thread {
    abi: Abi,
    file: Option<Rc<str>>,
}

/// What earlier lines have told of each thread.
pub(super) struct Trace {
    native: Abi,
    threads: HashMap<u32, Thread>,
    /// The last to start another, whose first line may come before the one that gives its ID.
    parent: Thread,
}

impl Trace {
    pub fn new(abi: Abi) -> Self {
        Trace {
            native: abi,
            threads: HashMap::new(),
            parent: Thread { abi, file: None },
        }
    }

    fn thread(&mut self, id: u32) -> &mut Thread {
        if self.threads.len() > MOST_THREADS {
            self.threads.clear();
        }
        self.threads
            .entry(id)
            .or_insert_with(|| self.parent.clone())
    }

    pub fn line(&mut self, line: &str, is_cut: bool) -> Option<Logged> {
        if let Some((id, abi)) = self.change_of_abi(line) {
            self.thread(id).abi = abi;
            return None;
        }
        let (id, text) = without_prefix(line);
        if text.starts_with("+++ ") {
            self.threads.remove(&id);
        }
        let written = Written::parse(text)?;
        let result = written
            .rest
            .and_then(|it| it.trim_start().strip_prefix("= "));
        // Anything else is a message of the program's that looks like a call.
        if result.is_none() && !is_cut && !text.ends_with(" ...>") {
            return None;
        }
        let thread = self.thread(id);
        let mut logged = written.on(thread.abi)?;
        if written.name == "execve" && !result.is_some_and(|it| it.starts_with('-')) {
            let path = written.arguments[0].trim_matches('"');
            thread.file = (path.len() < LONGEST_PATH).then(|| path.into());
        }
        logged.file = thread.file.as_deref().map(String::from);
        if FORKS.contains(&written.name) {
            self.parent = thread.clone();
            let child = result.and_then(|it| it.split([' ', '<']).next()?.parse().ok());
            child.map(|it| self.thread(it));
        }
        Some(logged)
    }

    fn change_of_abi(&self, line: &str) -> Option<(u32, Abi)> {
        let (_, rest) = line
            .strip_suffix(" mode. ]")?
            .split_once("[ Process PID=")?;
        let (id, mode) = rest.split_once(" runs in ")?;
        let mut abis = Abi::ALL
            .into_iter()
            .filter(|it| it.widest() == self.native.widest());
        let abi = match mode {
            "x32" => Abi::X32,
            "32 bit" => abis.find(|it| it.register_bits() == 32)?,
            _ => self.native.widest(),
        };
        // Lines have no ID while there is one thread.
        Some((
            id.parse()
                .ok()
                .filter(|it| self.threads.contains_key(it))
                .unwrap_or(0),
            abi,
        ))
    }
}

/// The thread's ID or 0, and what follows that and any times, call number and address.
fn without_prefix(line: &str) -> (u32, &str) {
    let start = line.strip_prefix("[pid").unwrap_or(line).trim_start();
    let rest = start.trim_start_matches(|it: char| it.is_ascii_digit());
    let (id, mut rest) = match start[..start.len() - rest.len()].parse() {
        // `strace -Y` adds the thread's name.
        Ok(id) if rest.starts_with('<') => (id, rest.split_once('>').map_or(rest, |it| it.1)),
        Ok(id) if rest.starts_with([' ', ']']) => (id, rest),
        _ => (0, line),
    };
    loop {
        rest = rest.trim_start_matches(|it: char| it.is_ascii_digit() || " :.]".contains(it));
        let is_number = |it: char| it.is_ascii_hexdigit() || " ?.+".contains(it);
        match rest
            .strip_prefix(['[', '('])
            .map(|it| it.trim_start_matches(is_number))
        {
            Some(after) if after.starts_with([']', ')']) => rest = &after[1..],
            _ => return (id, rest),
        }
    }
}
