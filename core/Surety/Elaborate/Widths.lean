module

public import Std.Data.HashSet.Basic
public import Surety.Elaborate.Narrow

/-!
Reads a table at the kernel's widths, or gives each call the stricter of that verdict and the
written one.

For `errno socket if arg0 == 2` it is enough to narrow the condition, and for
`allow socket if arg0 == 2` to leave it alone. That holds of any list whose conditions all grow, or
all shrink, when narrowed, unless rules of different strictness overlap. Other lists, such as
Docker's `allow socket if arg0 < 38 or arg0 > 40`, keep their rules, and get some more in front for
the calls on which the narrowed list is stricter.
-/

@[expose] public section

namespace Surety.Elaborate

/-- How to read a comparison of more bits than the kernel reads. -/
inductive Reading
  /-- As it is written. -/ | written
  /-- At the kernel's widths. -/ | kernel
  /-- Both ways, and take the stricter verdict. -/ | stricter

/-- What to do about one call. -/
structure Plan where
  /-- The call. -/
  prototype : Prototype
  /-- Which of its clauses to narrow. -/
  narrows : Action → Bool
  /-- Clauses to put in front. -/
  overrides : List Clause := []

namespace Prototype

variable (prototype : Prototype) (abi : Abi)

/-- Whether narrowing plainly loses none of the calls that satisfy the condition, if `grows`, or
else plainly adds none. -/
def tends : (grows : Bool) → Condition → Bool
  | _, .always => true
  | grows, .not inner => tends (!grows) inner
  | grows, .and first second | grows, .or first second => tends grows first && tends grows second
  | grows, .compare relation signed left right =>
    !prototype.cutsOperand abi left && !prototype.cutsOperand abi right ||
      match signed, left, right with
      | false, .argument index type _, .constant constant =>
        type.unsigned = type && (prototype.types index).all (constant ≤ ·.ones) &&
          grows == (relation matches .eq | .lt | .le)
      | _, _, _ => false

/-- Likewise for every clause. The diagrams take longer than the extra clauses of a short list
would, so they are asked only about a long one. -/
def allTend (grows : Bool) (clauses : List Clause) : Bool :=
  let exceptions := (clauses.map (·.condition)).filter (!prototype.tends abi grows ·)
  exceptions.isEmpty || (clauses.map (·.condition.size)).sum > 16 &&
    exceptions.all fun written =>
      let narrowed := prototype.narrow abi written
      impossible abi <|
        if grows then written.both narrowed.negation else narrowed.both written.negation

/-- The clause at the kernel's widths. -/
def narrowClause (clause : Clause) : Clause :=
  { clause with condition := prototype.narrow abi clause.condition }

end Prototype

/-- Whether the clauses that hold of a call are shown to be equally strict. -/
def evenlyStrict (abi : Abi) (clauses : List Clause) : Bool :=
  let anyWith (passes : Nat → Bool) : Condition :=
    .any ((clauses.filter (passes ·.answer.action.laxity)).map (·.condition))
  (List.range 9).all fun level => impossible abi ((anyWith (· == level)).both (anyWith (· > level)))

/-- The table with one answer for each action, if it is long. Each answer costs an override. -/
def Table.coarse (table : Table) : Table :=
  if table.clauses.length ≤ 32 then table
  else
    let answers := table.answers
    let first (answer : Answer) := (answers.find? (·.action = answer.action)).getD answer
    ⟨table.clauses.map fun clause => { clause with answer := first clause.answer },
      first table.default⟩

/-- Clauses for just the arguments on which `narrowed` is stricter than `written`. -/
def overrides (number : UInt32) (written narrowed : Table) : List Clause :=
  narrowed.answers.eraseDups.filterMap fun answer =>
    let looser := written.gives (answer.action.laxity < ·.action.laxity)
    if looser.isNever then none
    else some {
      calls := [⟨number, number⟩], condition := (narrowed.gives (· = answer)).both looser,
      answer := { answer with cause := .widths } }

/-- Which clauses to narrow, by their actions, if that is enough to give a call the stricter of its
two verdicts. `own` holds the call's clauses. -/
def shortcut (abi : Abi) (prototype : Prototype) (own : Table) : Option (Action → Bool) :=
  let level := own.default.action.laxity
  if prototype.allTend abi true own.clauses &&
    evenlyStrict abi (own.clauses.map (prototype.narrowClause abi)) then some (·.laxity < level)
  else if prototype.allTend abi false own.clauses && evenlyStrict abi own.clauses then
    some (level < ·.laxity)
  else none

/-- The plan that gives a call the stricter of its two verdicts. -/
def stricterPlan (abi : Abi) (prototype : Prototype) (own : Table) : Plan :=
  if !own.clauses.any (prototype.affects abi ·.condition) then
    { prototype, narrows := fun _ => false }
  else
    match shortcut abi prototype own with
    | some narrows => { prototype, narrows }
    | none =>
      let narrowed := Table.coarse ⟨own.clauses.map (prototype.narrowClause abi), own.default⟩
      { prototype, narrows := fun _ => false, overrides := overrides prototype.number own narrowed }

/-- The clauses that can decide a call with this number. -/
def Table.own (table : Table) (number : UInt32) : Table :=
  only (covers ·.calls number) table.default table.clauses

/-- Whether the plan changes the clause. -/
def Plan.changes (plan : Plan) (abi : Abi) (clause : Clause) : Bool :=
  plan.narrows clause.answer.action && covers clause.calls plan.prototype.number &&
    plan.prototype.affects abi clause.condition

/-- The clause, with a narrowed one in its place for each call whose plan changes it. -/
def split (abi : Abi) (plans : List Plan) (clause : Clause) : List Clause :=
  let changed := (plans.filter (·.changes abi clause)).map (·.prototype)
  changed.map (fun prototype =>
    { prototype.narrowClause abi clause with calls := [⟨prototype.number, prototype.number⟩] }) ++
    [{ clause with calls := (changed.map (·.number)).foldl without clause.calls }]

/-- Carries out the plans. -/
def Table.follow (table : Table) (abi : Abi) (plans : List Plan) : Table :=
  { table with clauses := plans.flatMap (·.overrides) ++ table.clauses.flatMap (split abi plans) }

/-- The table in a reading. Calls without a prototype count whole. -/
def Table.read (table : Table) (abi : Abi) (prototypes : List Prototype) : Reading → Table
  | .written => table
  | .kernel => table.follow abi (prototypes.map ({ prototype := ·, narrows := fun _ => true }))
  | .stricter => table.follow abi <| prototypes.map fun prototype =>
    stricterPlan abi prototype (table.own prototype.number)

/-- Whether reading the table at the kernel's widths would take more than about `most` comparisons.
This is quick, so that such a table can be refused. -/
def Table.outgrows (table : Table) (abi : Abi) (prototypes : List Prototype) (most : Nat) : Bool :=
  Option.isNone <| prototypes.foldlM (m := Option) (init := 0) fun total prototype =>
    let own := table.own prototype.number
    let conditions := own.clauses.map (·.condition)
    let size := if conditions.any (prototype.affects abi) then (conditions.map (·.size)).sum else 0
    let worst := size * (Std.HashSet.ofList (own.answers.map (·.action.code))).size
    let total :=
      total + if 8 * worst > most && (shortcut abi prototype own).isNone then worst else size
    if total ≤ most then some total else none

end Surety.Elaborate
