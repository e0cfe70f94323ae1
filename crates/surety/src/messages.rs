//! Errors and warnings on standard error, with nothing in them that could drive a terminal.

use std::env;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use clap::Parser;
use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme};
use surety_policy::printable;

use crate::output::escaped;

/// Prints an error, with the line of the policy that it points to.
pub fn error(diagnostic: &dyn Diagnostic) {
    let plain = render(diagnostic, GraphicalTheme::none());
    let safe = escaped(&plain);
    // Once it is coloured, the input's escape sequences cannot be told from ours.
    if safe == plain && io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none() {
        print_line(&render(diagnostic, GraphicalTheme::unicode()));
    } else {
        print_line(&safe);
    }
}

fn render(diagnostic: &dyn Diagnostic, mut theme: GraphicalTheme) -> String {
    theme.characters.error = "error:".into();
    let mut text = String::new();
    GraphicalReportHandler::new_themed(theme)
        .with_wrap_lines(false)
        .render_report(&mut text, diagnostic)
        .expect("a string takes any text");
    text.trim().to_owned()
}

/// Prints help, or what is wrong with the command line.
pub fn usage<Arguments: Parser>(error: &clap::Error) {
    // clap quotes arguments as they are, so it is asked again with printable ones.
    let arguments = env::args_os().map(|it| printable(&it.to_string_lossy()));
    match Arguments::try_parse_from(arguments) {
        Err(again) => drop(again.print()),
        Ok(_) => say(error.to_string().trim_end()),
    }
}

/// Prints a warning. It gets one line, since a policy can draw dozens.
pub fn warn(warning: impl Display) {
    say(format!("warning: {warning}"));
}

/// Prints a remark.
pub fn say(remark: impl Display) {
    print_line(&escaped(&remark.to_string()));
}

/// Prints in one piece, since a command may be writing to the same place.
fn print_line(text: &str) {
    // Nowhere is left to report a failure to print.
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}
