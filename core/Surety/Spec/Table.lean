module

public import Surety.Spec.Stack

/-! One ABI's rules, each with the statement that it comes from. Elaboration rewrites these. -/

@[expose] public section

namespace Surety

/-- An action's place from the strictest. This is Linux's order, except that an error of 0, which
reports success, comes after the others. -/
def Action.laxity : Action → Nat
  | .killProcess => 0
  | .killThread => 1
  | .trap _ => 2
  | .errno code => if code = 0 then 4 else 3
  | .notify => 5
  | .trace _ => 6
  | .log => 7
  | .allow => 8

/-- The action is one of the two, and no laxer than either. -/
def Action.IsStricterOf (action first second : Action) : Prop :=
  (action = first ∨ action = second) ∧ action.laxity ≤ first.laxity ∧ action.laxity ≤ second.laxity

/-- The call comes from the ABI, and is not the one with which a tracer skips another. -/
def Abi.Makes (abi : Abi) (call : Call) : Prop := abi.owns call ∧ call.number ≠ skippedCall

namespace Elaborate

/-- Why a clause is there. No verdict depends on it. -/
inductive Cause
  /-- The policy says so. -/ | written
  /-- It says so of the bits that the kernel reads. -/ | widths
  /-- It says so of a call that this one can stand for. -/ | hidden
  /-- It says so in one of two entries that have no definite order. -/ | overlap
  /-- The call is newer than the policy. -/ | newer
  deriving DecidableEq

/-- An action, and where it comes from. -/
structure Answer where
  /-- The verdict. -/
  action : Action
  /-- The statement behind it. Statements are counted in the file's order. -/
  origin : Nat
  /-- How it follows from that statement. -/
  cause : Cause := .written
  deriving DecidableEq

/-- A way to make a call whose arguments no filter sees, such as x86's `socketcall(SYS_BIND, …)`. -/
structure Route where
  /-- The number that the filter sees. -/
  via : UInt32
  /-- The bits of the first argument that choose the call. -/
  mask : UInt32
  /-- Their value. -/
  selector : UInt32
  /-- The call's own number, if it has one. It is `via` for a call that takes its arguments in
  memory, as x86's first `mmap` does. -/
  direct : Option UInt32
  deriving DecidableEq

/-- What the first argument of a call that takes the route satisfies. -/
def Route.condition (route : Route) : Condition :=
  .compare .eq false (.argument 0 .u32 route.mask.toUInt64) (.constant route.selector.toUInt64)

/-- Whether the call takes the route. -/
def Route.selects (route : Route) (abi : Abi) (call : Call) : Bool :=
  call.number == route.via && route.condition.holds abi call

/-- Whether one of the ranges holds the number. -/
def covers (calls : List CallRange) (number : UInt32) : Bool :=
  calls.any fun range => range.first ≤ number && number ≤ range.last

/-- A rule. -/
structure Clause where
  /-- The numbers that it names. -/
  calls : List CallRange
  /-- The routes to the calls that it names, if its format speaks of those too. -/
  routes : List Route := []
  /-- What the arguments must satisfy. -/
  condition : Condition
  /-- The verdict if they do. -/
  answer : Answer

/-- The clause as a policy has it. -/
def Clause.rule (clause : Clause) : Rule := ⟨clause.calls, clause.condition, clause.answer.action⟩

/-- Whether the clause applies to the call. -/
def Clause.matches (clause : Clause) (abi : Abi) (call : Call) : Bool :=
  covers clause.calls call.number && clause.condition.holds abi call

/-- Rules of which the first to match decides. -/
structure Table where
  /-- The rules. -/
  clauses : List Clause
  /-- The verdict when none matches. -/
  default : Answer

/-- The action of the first clause that passes a test, or else `default`. -/
def firstOf (passes : Clause → Bool) (default : Action) : List Clause → Action
  | [] => default
  | clause :: rest => if passes clause then clause.answer.action else firstOf passes default rest

/-- The action that the table gives a call. -/
def Table.verdict (table : Table) (abi : Abi) (call : Call) : Action :=
  firstOf (·.matches abi call) table.default.action table.clauses

/-- Whether the clause speaks of the call that the route leads to. -/
def Clause.governs (clause : Clause) (route : Route) : Bool :=
  match route.direct with
  | some number => covers clause.calls number
  | none => clause.routes.contains route

/-- The action that the table gives the call at the route's end, with the arguments of `call`. -/
def Table.directVerdict (table : Table) (abi : Abi) (route : Route) (call : Call) : Action :=
  firstOf (fun clause => clause.governs route && clause.condition.holds abi call)
    table.default.action table.clauses

end Elaborate

end Surety
