module

public import Surety.Spec.Hive

/-!
Checks the code of an isolated eBPF program, in two passes over it.

An address is formed in one register just before it is used, and fuel is paid just before a jump:

    add  x10, x24, w1, uxtw        sub  x28, x28, #40
    ldtr x7, [x10, #8]             tbz  x28, #63, loop
                                   udf  #5

So little need be known at each instruction. The first pass guesses those `Facts`, and nothing is
proved about it. The second checks that each instruction is allowed under its facts, and leads only
to instructions whose facts then hold.
-/

@[expose] public section

namespace Surety.Hive

open Arm64

/-- The register in which addresses are formed. -/
abbrev scratchRegister : Register := 10

/-- What a register is known to hold. -/
inductive Content
  /-- Nothing is known. -/ | anything
  /-- The start of the window or of its shadow. -/ | start
  /-- An address in one of those. -/ | address
  /-- The address of a listed helper. -/ | helper
  deriving DecidableEq

/-- How far the test of the fuel has come. -/
inductive Gauge
  /-- The fuel is not negative. -/ | tested
  /-- It may be, so the test or a trap must follow. -/ | untested
  /-- It may be, and a trap must follow. -/ | empty
  deriving DecidableEq

/-- What is known before an instruction. -/
structure Facts where
  /-- What the scratch register holds. -/
  scratch : Content := .anything
  /-- Fuel that has been paid, and that no jump has used yet. -/
  credit : Nat := 0
  /-- Whether the fuel has been tested since. -/
  gauge : Gauge := .tested
  deriving DecidableEq

/-- Why code is refused. -/
inductive Flaw
  /-- It is no instruction that isolated code may have. -/ | instruction
  /-- It writes a reserved register. -/ | reservedRegister
  /-- It accesses memory through a register that may point anywhere. -/ | unconfinedAccess
  /-- It reads an unlisted part of the run record. -/ | unlistedField
  /-- It calls something that is no listed helper. -/ | unlistedCall
  /-- It leads out of the code. -/ | strayBranch
  /-- It jumps back without paying for the distance. -/ | unpaidJump
  /-- It follows a payment that has not been tested. -/ | untestedFuel
  /-- It leads to an instruction that relies on the one before that. -/ | intrusion
  /-- An entry is no instruction, or one that relies on the one before it. -/ | entry
  /-- The code is too long, or the helpers are not among the fields. -/ | lists
  deriving DecidableEq

/-- What an instruction does, as far as that bears on confinement. -/
inductive Effect
  /-- Writes at most the flags and this register, where 31 is `sp`. -/
  | compute (d : Option Register)
  /-- Puts `base` plus 32 bits into the scratch register. -/
  | point (base : Register)
  /-- Takes this much off the fuel. -/
  | pay (amount : Nat)
  /-- Loads `count` bytes of the run record. -/
  | readField (t : Register) (offset count : Nat)
  /-- Accesses up to eight bytes, and writes at most the register `t`. -/
  | access (base : Register) (offset : Int) (t : Option Register)
  /-- Jumps. -/
  | jump (offset : Int)
  /-- Jumps, or goes on. -/
  | branch (offset : Int)
  /-- Jumps unless the fuel is negative. -/
  | testFuel (offset : Int)
  /-- Calls the address in the scratch register. -/
  | call
  /-- Returns through the exit. -/
  | exit
  /-- Traps. -/
  | trap

/-- The register that is written, where 31 discards. -/
@[inline] def orNone (d : Register) : Option Register := if d = 31 then none else some d

/-- The effect of adding or subtracting a constant. -/
@[inline] def addEffect (width : Width) (op : AddOp) (d n : Register) (amount : Nat) : Effect :=
  if width = .x ∧ op = .sub ∧ d = fuelRegister ∧ n = fuelRegister ∧ amount < 2 ^ 24 then .pay amount
  else .compute (if op = .add ∨ op = .sub then some d else orNone d)

/-- The effect of one of the JIT's instructions, if it is allowed. -/
@[inline] def basicEffect : Instruction → Option Effect
  | .addImmediate width op d n imm shifted =>
    some (addEffect width op d n (if shifted then imm * 0x1000 else imm))
  | .logicImmediate op d .. => some (.compute (if op = .ands then orNone d else some d))
  | .moveWide _ d .. | .addRegister _ _ d .. | .logicRegister _ _ d .. | .ubfm d ..
  | .binary _ d .. | .madd d .. | .msub d .. | .rev d _ | .rev16 d _ => some (.compute (orNone d))
  | .access .load scale t n index =>
    if n = runRegister then some (.readField t (index * 2 ^ scale.val) (2 ^ scale.val)) else none
  | .loadUnscaled _ t n offset => some (.access n offset (orNone t))
  | .b offset => some (.jump offset)
  | .bCond _ offset => some (.branch offset)
  | .testSign set t offset =>
    some (if set = false ∧ t = fuelRegister then .testFuel offset else .branch offset)
  | .bti => some (.compute none)
  | _ => none

/-- The effect of an instruction, if it is allowed. -/
@[inline] def effect : Extended → Option Effect
  | .basic instruction => basicEffect instruction
  | .addLowHalf d n _ => some (if d = scratchRegister then .point n else .compute (some d))
  | .moveWide _ d .. | .bitfield _ _ d .. | .binary _ _ d .. | .multiply _ d .. | .rev d _
  | .csel d .. => some (.compute (orNone d))
  | .access direction _ _ t n offset =>
    some (.access n offset (if direction = .store then none else orNone t))
  | .atomic _ _ _ _ t n | .casal _ t _ n => some (.access n 0 (orNone t))
  | .bSigned _ offset | .testZero _ _ offset => some (.branch offset)
  | .blr n => if n = scratchRegister then some .call else none
  | .ret n => if n = exitRegister then some .exit else none
  | .udf _ => some .trap

/-- What a register is known to hold. -/
def Facts.content (facts : Facts) (r : Register) : Content :=
  if r = scratchRegister then facts.scratch
  else if r = windowRegister then .start
  else if r = frameRegister then .address
  else .anything

/-- Whether the code may do as it likes with this register, if there is one. -/
def isFree : Option Register → Bool
  | none => true
  | some r => r != fuelRegister && !reserved.contains r

/-- What the scratch register holds once it is loaded from the run record. -/
def Program.field (program : Program) (offset count : Nat) : Content :=
  if count ≠ 8 ∨ offset % 8 ≠ 0 then .anything
  else if offset = 0 then .start
  else if offset ≤ 8 * program.helpers then .helper
  else .anything

/-- Where an instruction can lead, as distances, each with what is known there. -/
@[inline] def Effect.successors (program : Program) (facts : Facts) :
    Effect → Except Flaw (List (Int × Facts))
  | .trap => pure [(1, { credit := facts.credit })]
  | .testFuel offset =>
    if facts.gauge = .empty then throw .untestedFuel
    else pure [(offset, { facts with gauge := .tested }), (1, { facts with gauge := .empty })]
  | effect =>
    if facts.gauge ≠ .tested then throw .untestedFuel
    else match effect with
    | .compute d =>
      if !isFree d then throw .reservedRegister
      else pure [(1, if d = some scratchRegister then {} else facts)]
    | .point base => pure [(1, if facts.content base = .start then { scratch := .address } else {})]
    | .pay amount => pure [(1, { credit := amount, gauge := .untested })]
    | .readField t offset count =>
      if !isFree t then throw .reservedRegister
      else if program.fields < offset + count then throw .unlistedField
      else pure [(1, if t = scratchRegister then { scratch := program.field offset count } else facts)]
    | .access base offset t =>
      if !isFree t then throw .reservedRegister
      else if facts.content base = .address ∧ offset.natAbs + 8 ≤ guardSize then pure [(1, {})]
      else throw .unconfinedAccess
    | .jump offset => pure [(offset, facts)]
    | .branch offset => pure [(offset, facts), (1, facts)]
    | .call => if facts.scratch = .helper then pure [(1, {})] else throw .unlistedCall
    | _ => pure []

/-- The same, for the instruction at an index. -/
def Program.successors (program : Program) (index : Nat) (facts : Facts) :
    Except Flaw (List (Int × Facts)) :=
  match (Extended.decode (program.bytes index)).bind effect with
  | some effect => effect.successors program facts
  | none => throw .instruction

/-- What is known where two paths meet. -/
def Facts.meet (left right : Facts) : Facts :=
  if left = right then left
  else {
    scratch := if left.scratch = right.scratch then left.scratch else .anything
    credit := min left.credit right.credit
    gauge := if left.gauge.ctorIdx < right.gauge.ctorIdx then right.gauge else left.gauge }

/-- Guesses the facts at each instruction, from those that lead forward to it. -/
def Program.guess (program : Program) : Array (Option Facts) :=
  let arrive (all : Array (Option Facts)) (index : Nat) (facts : Facts) :=
    all.modify index fun
      | none => if facts = {} then some {} else some facts
      | some earlier => some (earlier.meet facts)
  let entered := program.entries.foldl (arrive · · {}) (.replicate program.size none)
  program.size.fold (init := entered) fun index _ all =>
    match program.successors index (all[index]!.getD {}) with
    | .error _ => all
    | .ok successors => successors.foldl (init := all) fun all (distance, facts) =>
      if distance > 0 then arrive all (index + distance.toNat) facts else all

/-- What keeps the facts that an instruction leaves from serving at a distance, if anything. -/
def Facts.mismatch (left wanted : Facts) (distance : Int) : Option Flaw :=
  if left.credit + distance ≤ wanted.credit then some .unpaidJump
  else if wanted.scratch ≠ .anything ∧ wanted.scratch ≠ left.scratch then some .intrusion
  else if wanted.gauge.ctorIdx < left.gauge.ctorIdx then some .untestedFuel
  else none

/-- The flaw of one instruction, given the facts at each. -/
@[inline] def Program.flawAt (program : Program) (facts : Nat → Facts) (index : Nat) : Option Flaw :=
  match program.successors index (facts index) with
  | .error flaw => some flaw
  | .ok successors => successors.findSome? fun (distance, left) =>
    let target := index + distance
    if target < 0 ∨ program.size ≤ target.toNat then some .strayBranch
    else left.mismatch (facts target.toNat) distance

/-- A flaw with the index of its instruction, given the facts at each. -/
@[inline] def Program.flawUnder (program : Program) (facts : Nat → Facts) : Option (Nat × Flaw) :=
  if 2 ^ 30 ≤ program.size ∨ 2 ^ 30 ≤ program.fields ∨ program.fields < 8 + 8 * program.helpers then
    some (0, .lists)
  else
    let badEntry := program.entries.find? fun entry => program.size ≤ entry ∨ facts entry ≠ {}
    program.size.fold (init := badEntry.map (·, .entry)) fun index _ found =>
      found <|> (program.flawAt facts index).map (index, ·)

/-- The first flaw with the index of its instruction, or `none` if the code is accepted. -/
def Program.flaw (program : Program) : Option (Nat × Flaw) :=
  let guessed := program.guess
  program.flawUnder fun index => guessed[index]!.getD {}

end Surety.Hive
