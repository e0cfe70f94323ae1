module

public import Surety.Spec.Bpf
public import Surety.Spec.Policy

/-!
What Linux does with a call under all of a thread's filters, after `seccomp_run_filters` and
`__seccomp_filter`.
-/

@[expose] public section

namespace Surety

/-- A result's precedence: its upper half, read as signed. The lower rank wins. -/
def rank (result : UInt32) : Int32 := (result &&& 0xffff0000).toInt32

/-- What Linux does on a result. An errno is capped at `MAX_ERRNO`, the lower half is ignored where
the action takes no data, and an unknown action kills the process. -/
def Action.ofResult (result : UInt32) : Action :=
  let action := result &&& 0xffff0000
  let data := result.toUInt16
  if action = 0x7fff0000 then .allow
  else if action = 0x7ffc0000 then .log
  else if action = 0x7ff00000 then .trace data
  else if action = 0x7fc00000 then .notify
  else if action = 0x00050000 then .errno (if data > 4095 then 4095 else data)
  else if action = 0x00030000 then .trap data
  else if action = 0 then .killThread
  else .killProcess

/-- Whether the call runs without anybody being asked. -/
def Action.runs : Action → Bool
  | .allow | .log => true
  | _ => false

/-- Whether the call can run or report success. `errno(0)` returns 0, and a listener or a tracer
may let the call through. -/
def Action.maySucceed : Action → Bool
  | .allow | .log | .trace _ | .notify | .errno 0 => true
  | _ => false

/-- How much the action lets a call do, from 0 for the strictest. -/
def Action.leniency : Action → UInt32
  | .killProcess => 0
  | .killThread => 1
  | .trap _ => 2
  | .errno code => if code = 0 then 4 else 3
  | .notify | .trace _ => 4
  | .log => 5
  | .allow => 6

/-- Whether a change from `other` to `action` loosens a policy. Among `errno(0)`, `notify` and the
traces every change does, since each can succeed where another did not. Between two other errnos,
or two traps, none does. This is not the precedence in a stack, which is `rank`. -/
def Action.looserThan (action other : Action) : Bool :=
  other.leniency < action.leniency || (action.leniency = 4 && other.leniency = 4 && action != other)

/-- A thread's filters, the newest first. -/
abbrev Stack := List Bpf.Program

/-- Runs every filter. The result is the first of the lowest rank, and with no filter it allows.
An unknown action competes at its own rank, and kills only if it wins. -/
def Stack.run (stack : Stack) (call : Call) : Except Bpf.Fault UInt32 :=
  stack.foldlM (init := Action.allow.code) fun winner program => do
    let result ← Bpf.run (.call call) program
    return if rank result < rank winner then result else winner

/-- What Linux does with the call. -/
def Stack.verdict (stack : Stack) (call : Call) : Except Bpf.Fault Action :=
  (stack.run call).map .ofResult

end Surety
