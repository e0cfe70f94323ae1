module

public import Std.Sat.AIG.CNF
public import Std.Sat.AIG.RelabelNat
public import Std.Tactic.BVDecide.Bitblast.BVExpr.Circuit.Impl.Substructure
public import Std.Tactic.BVDecide.LRAT.Checker
public import Surety.Diff.Regions
public import Surety.Diff.Sat.Execute
public import Surety.Spec.Checker
public import Surety.Spec.Stack

/-!
Compares two stacks of filters, whatever their arithmetic, by way of a SAT solver. The solver is not
trusted: a call that it finds is run, and a certificate that there is none is checked.
-/

@[expose] public section

namespace Surety.Sat

open Bpf Std.Sat Std.Tactic.BVDecide
open Diff (Region coalesce inAny)

/-- What a query looks for. -/
inductive Change
  /-- The verdicts differ. -/ | differs
  /-- The second verdict is looser. -/ | loosens

/-- Whether two verdicts show the change. -/
def Change.holds (first second : Action) : Change → Bool
  | .differs => first != second
  | .loosens => second.looserThan first

/-- Asks whether any call shows a change from one stack to another. -/
structure Query where
  /-- The stack before. -/
  first : Stack
  /-- The stack after. -/
  second : Stack
  /-- What to look for. -/
  change : Change
  /-- The calls to ask about. -/
  within : List Region
  /-- Those of them to leave out. -/
  skipped : List Region

/-- Whether `a` has the higher `rank`. Adding 2³¹ turns the signed order into the unsigned one. -/
def outranks (a b : Word) : Bit :=
  let key (result : Word) := (result.apply (.const 0xffff0000) .and).apply (.const 0x80000000) .add
  (key a).exceeds (key b)

/-- `Stack.run`. -/
def stackResult (stack : Stack) : Word :=
  stack.foldl (init := .const Action.allow.code) fun winner program =>
    let result := execute program
    .choose (outranks winner result) result winner

/-- The code of `Action.ofResult`. -/
def actionCode (result : Word) : Word :=
  let action := result.apply (.const 0xffff0000) .and
  let data := result.apply (.const 0xffff) .and
  let capped := Word.choose (data.exceeds (.const 4095)) (.const 4095) data
  let on (code : UInt32) (data : Word) :=
    Word.choose (action.equals (.const code)) ((Word.const code).apply data .add)
  on 0x7fff0000 (.const 0) <| on 0x7ffc0000 (.const 0) <| on 0x7ff00000 data <|
    on 0x7fc00000 (.const 0) <| on 0x00050000 capped <| on 0x00030000 data <|
    on 0 (.const 0) (.const 0x80000000)

/-- `Action.leniency`, on an action's code. -/
def leniencyOf (code : Word) : Word :=
  let start (first leniency : UInt32) :=
    Word.choose (code.compare (.const first) .ge) (.const leniency)
  start 0x80000000 0 <| start 0x7fff0000 6 <| start 0x7ffc0000 5 <| start 0x7fc00000 4 <|
    start 0x00050001 3 <| start 0x00050000 4 <| start 0x00030000 2 (.const 1)

/-- `Change.holds`, on the verdicts' codes. -/
def Change.bit (first second : Word) : Change → Bit
  | .differs => (first.equals second).not
  | .loosens =>
    let before := leniencyOf first
    let after := leniencyOf second
    (after.exceeds before).or <|
      ((after.equals (.const 4)).and (before.equals (.const 4))).and (second.equals first).not

/-- `Diff.inAny`. -/
def inAnyBit (regions : List Region) : Bit :=
  let between (word : Word) (first last : UInt32) :=
    (word.compare (.const first) .ge).and ((Word.const last).compare word .ge)
  regions.foldr (init := .const false) fun region others =>
    ((between (.input 1) region.firstArch region.lastArch).and
      (between (.input 0) region.firstNumber region.lastNumber)).or others

namespace Query

/-- Holds of the calls that the query looks for. Once all are skipped, it leaves the filters out. -/
def bit (query : Query) : Bit :=
  let skipped := coalesce query.skipped
  if query.within.all fun region => skipped.any (·.encloses region) then .const false
  else
    ((inAnyBit query.within).and (inAnyBit skipped).not).and <|
      query.change.bit (actionCode (stackResult query.first))
        (actionCode (stackResult query.second))

/-- The same as a circuit. `shareCommon'` is the identity, and makes equal parts one object, which
the bit-blaster then compares by address. -/
def circuit (query : Query) : AIG.Entrypoint BVBit :=
  BVLogicalExpr.bitblast (.literal (.getLsbD (ShareCommon.shareCommon' query.bit) 0))

/-- A circuit's clauses. Each gate and input is the variable of its own index. -/
def clausesOf (circuit : AIG.Entrypoint BVBit) : CNF Nat := AIG.toCNF circuit.relabelNat

/-- Whether Linux accepts every filter, and the certificate refutes the query's clauses. -/
def refutedBy (query : Query) (certificate : Array LRAT.IntAction) : Bool :=
  (query.first ++ query.second).all (fun program => (check .seccomp program).isOk) &&
    LRAT.check certificate (clausesOf query.circuit)

/-- The two verdicts on a call, if it is one that the query looks for. -/
def confirm (query : Query) (call : Call) : Option (Action × Action) := do
  let first ← (query.first.verdict call).toOption
  let second ← (query.second.verdict call).toOption
  guard (inAny query.within call && !inAny query.skipped call && query.change.holds first second)
  return (first, second)

end Query

end Surety.Sat
