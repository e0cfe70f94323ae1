module

public import Surety.Elaborate.Conditions

/-!
Gives a call whose arguments are hidden the strictest action that the direct call can get. Under

    default kill_process
    notify socket if family == AF_UNIX

`socketcall(SYS_SOCKET, …)` may be of any family, so it kills the process.
-/

@[expose] public section

namespace Surety.Elaborate

/-- The first of the strictest answers that some arguments may get. -/
def Table.strictest (table : Table) (abi : Abi) : Answer :=
  -- A verdict hangs on this answer, and not only a filter's length, so it gets more steps.
  let isPossible (action : Action) :=
    table.clauses.isEmpty || !impossible abi (table.gives (·.action = action)) (steps := 60000)
  let strictest := (table.answers.map (·.action)).eraseDups.foldl (init := .allow) fun best it =>
    if it.laxity < best.laxity && isPossible it then it else best
  let origin := ((table.answers.find? (·.action = strictest)).getD table.default).origin
  { action := strictest, origin, cause := .hidden }

/-- Puts `added` before the first clause that `yields` to it, or else last. -/
def insertBefore (yields : Clause → Bool) (added : Clause) : List Clause → List Clause
  | [] => [added]
  | clause :: rest =>
    if yields clause then added :: clause :: rest else clause :: insertBefore yields added rest

/-- How a format treats hidden calls. -/
structure Treatment where
  /-- The ABI's routes. -/
  routes : List Route
  /-- Whether rules have no order of their own, as under libseccomp. An unconditional rule for a
  multiplexer then wins wherever it stands. -/
  unordered : Bool
  /-- Whether to leave the routes that no clause names as they are. -/
  literal : Bool

/-- The clause that a route needs, if any, and the clauses before which it goes. A hidden call is
granted more than the default only by a clause that names its route. -/
def Table.guard (table : Table) (abi : Abi) (treatment : Treatment) (route : Route) :
    Option (Clause × (Clause → Bool)) :=
  let named := table.clauses.any (·.routes.contains route)
  let isOwnRule (clause : Clause) := clause.condition.isAlways && covers clause.calls route.via
  let inMemory := route.direct = some route.via
  if treatment.literal && !named then none
  else if !inMemory && treatment.unordered && table.clauses.any isOwnRule then none
  else
    let direct := only (·.governs route) table.default table.clauses
    let answer := direct.strictest abi
    let clause : Clause :=
      { calls := [⟨route.via, route.via⟩], condition := route.condition, answer }
    if inMemory then if direct.clauses.isEmpty then none else some (clause, fun _ => true)
    else if named || answer.action.laxity < table.default.action.laxity then
      some (clause, fun other => other.routes.contains route &&
        (other.condition.isAlways || !other.answer.action.runs) &&
        !(treatment.unordered && answer.action.runs))
    else none

/-- The table with a clause for each route that needs one. -/
def Table.guardHidden (table : Table) (abi : Abi) (treatment : Treatment) : Table :=
  let guards := treatment.routes.filterMap (table.guard abi treatment)
  let insert clauses (guard : Clause × _) := insertBefore guard.2 guard.1 clauses
  { table with clauses := guards.foldl insert table.clauses }

end Surety.Elaborate
