module

public import Surety.Elaborate.Conditions

/-! Merges a stack of filters, such as systemd installs for a unit, into one table. -/

@[expose] public section

namespace Surety.Elaborate

/-- The answer that Linux takes of a newer filter's and an older one's. -/
def prevailing (newer older : Answer) : Answer :=
  if rank older.action.code < rank newer.action.code then older else newer

/-- The parts of a clause on which an older filter's clauses apply. Those at the end that give the
`usual` action are left out. -/
def refinements (clause : Clause) (usual : Action) : List Clause → List Clause
  | [] => []
  | older :: rest =>
    let rest := refinements clause usual rest
    let answer := prevailing clause.answer older.answer
    if rest.isEmpty && answer.action = usual then []
    else
      let calls := meet older.calls clause.calls
      if calls.isEmpty then rest
      else { calls, condition := clause.condition.both older.condition, answer } :: rest

/-- The table that answers as `newer` does when stacked on `older`. -/
def Table.over (newer older : Table) : Table :=
  let refined (clause : Clause) :=
    refinements clause (prevailing clause.answer older.default).action older.clauses
  { clauses := newer.clauses.flatMap (fun clause =>
        refined clause ++ [{ clause with answer := prevailing clause.answer older.default }]) ++
      refined { calls := everyCall, condition := .always, answer := newer.default }
    default := prevailing newer.default older.default }

/-- The table that answers as a stack does. The `older` ones go from newer to older. -/
def merge (newest : Table) (older : List Table) : Table := older.foldl Table.over newest

end Surety.Elaborate
