module

public import Std.Data.HashSet.Basic
public import Surety.Elaborate.Conditions
public import Surety.Spec.Overlap

/-!
Puts an OCI profile's entries in libseccomp's order, so that the first to match decides. Where two
overlap and have no definite order, a clause for their common calls gives those the stricter action.
-/

@[expose] public section

namespace Surety.Elaborate

/-- The entry as a clause. -/
def Entry.clause (abi : Abi) (entry : Entry) : Clause :=
  { entry with condition := .all (entry.tests.map (·.condition abi)) }

/-- Whether a register with this value passes the test. -/
def Test.admits (test : Test) (value : UInt64) : Bool :=
  match test.operator with
  | .eq => value == test.value
  | .ne => value != test.value
  | .lt => value < test.value
  | .le => value ≤ test.value
  | .gt => value > test.value
  | .ge => value ≥ test.value
  | .masked mask => value &&& mask == test.value

/-- Whether it is plain that no call passes both tests. -/
def Test.excludes (first second : Test) : Bool :=
  first.index == second.index &&
    match first.operator, second.operator with
    | .eq, _ => !second.admits first.value
    | .masked one, .masked other => first.value &&& other != second.value &&& one
    | .lt, .ge | .le, .gt => first.value ≤ second.value
    | .lt, .gt => first.value.toNat ≤ second.value.toNat + 1
    | .le, .ge => first.value < second.value
    | .lt, .masked _ => first.value ≤ second.value
    | .le, .masked _ => first.value < second.value
    | _, _ => false

/-- Whether some call may match both entries. -/
def Entry.mayOverlap (first second : Entry) : Bool :=
  let clash (one other : Test) := one.excludes other || other.excludes one
  !first.tests.any (fun one => second.tests.any (clash one)) &&
    (!(meet first.calls second.calls).isEmpty || first.routes.any second.routes.contains)

/-- Whether `later` might decide a call in the place of `entry`, and differently. -/
def Entry.isDoubtedBy (abi : Abi) (occurs : Test → Bool) (entry later : Entry) : Bool :=
  later.answer.action != entry.answer.action && entry.mayOverlap later &&
    !entry.precedes abi occurs later

/-- Whether it tests nothing but `==`. -/
def Entry.isExact (entry : Entry) : Bool := entry.tests.all (·.operator = .eq)

/-- The entries after this one that it may not precede. `inexact` holds those of `later` that are
not exact. An exact entry precedes every exact one that does not begin as it does, so a long list of
values costs no more than its length. -/
def Entry.neighbours (entry : Entry) (later inexact : List Entry) : List Entry :=
  if entry.isExact then
    let place := entry.place
    later.takeWhile (place.isPrefixOf ·.place) ++ inexact
  else later

/-- The later entries that might decide in its place and are stricter, from the strictest. -/
def Entry.rivals (abi : Abi) (occurs : Test → Bool) (entry : Entry) (later : List Entry) :
    List Entry :=
  let rivals := later.filter fun other =>
    other.answer.action.laxity < entry.answer.action.laxity && entry.isDoubtedBy abi occurs other
  rivals.mergeSort (·.answer.action.laxity ≤ ·.answer.action.laxity)

/-- The clause for the calls that match an entry and its rival. -/
def Entry.yieldTo (abi : Abi) (entry rival : Entry) : Clause where
  calls := meet entry.calls rival.calls
  routes := entry.routes.filter rival.routes.contains
  condition := (entry.clause abi).condition.both (rival.clause abi).condition
  answer := { rival.answer with cause := .overlap }

/-- Each entry, after the clauses by which it yields to its rivals. `inexact` holds the entries that
are not exact. -/
def resolve (abi : Abi) (occurs : Test → Bool) (inexact : List Entry) : List Entry → List Clause
  | [] => []
  | entry :: later =>
    let inexact := if entry.isExact then inexact else inexact.tail
    (entry.rivals abi occurs (entry.neighbours later inexact)).map (entry.yieldTo abi) ++
      entry.clause abi :: resolve abi occurs inexact later

/-- The conditional entries, by their places. -/
def byPlace (entries : List Entry) : List Entry :=
  let placed := (entries.filter (!·.tests.isEmpty)).map fun entry => (entry.place, entry)
  (placed.mergeSort (·.1 ≤ ·.1)).map (·.2)

/-- Whether the entries all have one action, so that their order does not matter. -/
def agree : List Entry → Bool
  | [] => true
  | first :: rest => rest.all (·.answer.action = first.answer.action)

/-- The tests that the entries make. -/
def testsOf (entries : List Entry) : Std.HashSet Test := .ofList (entries.flatMap (·.tests))

/-- The table for a profile: the unconditional entries in the file's order, then the others. -/
def ofProfile (abi : Abi) (entries : List Entry) (default : Answer) : Table :=
  let entries := effective default.action entries
  let conditional := entries.filter (!·.tests.isEmpty)
  let ordered :=
    if agree conditional then conditional.map (·.clause abi)
    else
      let sorted := byPlace entries
      resolve abi (testsOf entries).contains (sorted.filter (!·.isExact)) sorted
  ⟨(entries.filter (·.tests.isEmpty)).map (·.clause abi) ++ ordered, default⟩

/-- The origins of the pairs of entries with no definite order, until there are more than `most`.
It only explains. -/
def doubts (abi : Abi) (entries : List Entry) (default : Action) (most : Nat) : Array (Nat × Nat) :=
  let entries := effective default entries
  if agree (entries.filter (!·.tests.isEmpty)) then #[]
  else
    let sorted := byPlace entries
    search (testsOf entries).contains #[] (sorted.filter (!·.isExact)) sorted
where
  /-- Adds the pairs among the entries that remain. -/
  search (occurs : Test → Bool) (found : Array (Nat × Nat)) (inexact : List Entry) :
      List Entry → Array (Nat × Nat)
    | [] => found
    | entry :: later =>
      let inexact := if entry.isExact then inexact else inexact.tail
      let doubted := (entry.neighbours later inexact).filter (entry.isDoubtedBy abi occurs)
      let found := found ++ doubted.map (entry.answer.origin, ·.answer.origin)
      if found.size > most then found else search occurs found inexact later

end Surety.Elaborate
