//! What a runtime tells the agent to which it hands a filter's listener.

use std::path::Path;

use serde_json::json;

use crate::Input;

const SPECIFICATION: &str = "1.1.0";

impl Input {
    /// The socket of the agent that answers its notifications, if it names one.
    pub fn listener_path(&self) -> Option<&Path> {
        self.policy()?.listener_path.as_deref().map(Path::new)
    }

    /// The runtime specification's container process state, for a process that is about to start
    /// under it. `bundle` is the folder that holds its file.
    pub fn process_state(&self, pid: u32, bundle: &Path) -> Vec<u8> {
        let mut state = json!({
            "ociVersion": SPECIFICATION,
            "fds": ["seccompFd"],
            "pid": pid,
            "state": {
                "ociVersion": SPECIFICATION,
                "id": format!("surety-{pid}"),
                "status": "creating",
                "pid": pid,
                "bundle": bundle.to_string_lossy(),
            },
        });
        if let Some(metadata) = self.policy().and_then(|it| it.listener_metadata.as_deref()) {
            state["metadata"] = metadata.into();
        }
        state.to_string().into()
    }
}
