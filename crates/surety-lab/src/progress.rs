//! Progress, on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const CLEAR_LINE: &str = "\r\x1b[K";

fn print(text: &str) {
    // Progress that cannot be shown is no reason to stop.
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn say(message: impl Display) {
    let clear = if io::stderr().is_terminal() {
        CLEAR_LINE
    } else {
        ""
    };
    print(&format!("{clear}{message}\n"));
}

/// Counts a build's steps: on one changing line on a terminal, else on a line now and then.
pub struct Meter {
    started: Instant,
    shown: Instant,
    steps: usize,
}

impl Meter {
    pub fn start() -> Meter {
        let now = Instant::now();
        Meter {
            started: now,
            shown: now,
            steps: 0,
        }
    }

    pub fn step(&mut self, what: &str) {
        self.steps += 1;
        let line = format!("  {} {what:.52}", self.summary());
        if io::stderr().is_terminal() {
            print(&format!("{CLEAR_LINE}{line}"));
        } else if self.shown.elapsed() > Duration::from_secs(30) {
            self.shown = Instant::now();
            say(line);
        }
    }

    pub fn summary(&self) -> String {
        let seconds = self.started.elapsed().as_secs();
        format!(
            "[{} steps, {}:{:02}]",
            self.steps,
            seconds / 60,
            seconds % 60
        )
    }
}
