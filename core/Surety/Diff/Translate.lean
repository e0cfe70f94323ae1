module

public import Surety.Compile.Diagram
public import Surety.Compile.Lower
public import Surety.Diff.Work
public import Surety.Spec.Diff

/-!
Turns either side into a diagram of the tests that one jump can make.

A filter is run on symbols. A path that does anything to a word of the call but mask it ends in
`Leaf.stuck`, so arithmetic spoils only the calls that reach it. A policy goes through the
compiler's own diagram, which has no limit on its size, and is node for node what its compiled
filter turns back into.
-/

@[expose] public section

namespace Surety.Diff

open Compile Work

/-- What one instruction leads to. -/
inductive Move
  /-- Go on, `skip` instructions further. -/ | next (registers : Registers) (skip : Nat := 0)
  /-- Skip as a test says. -/ | branch (test : Test) (ifTrue ifFalse : Nat)
  /-- The filter ends. -/ | done (result : UInt32)
  /-- Symbols cannot say. -/ | stuck

namespace Registers

/-- Reads a register. -/
def get (registers : Registers) : Bpf.Register → Half
  | .a => registers.a
  | .x => registers.x

/-- Writes a register. -/
def set (registers : Registers) (value : Half) : Bpf.Register → Registers
  | .a => { registers with a := value }
  | .x => { registers with x := value }

/-- Reads a second operand. -/
def operand (registers : Registers) : Bpf.Source → Half
  | .k value => .constant value
  | .x => registers.x

/-- Masks the accumulator, unless both operands are words. -/
def mask (registers : Registers) : Half → Half → Move
  | .constant left, .constant right => .next { registers with a := .constant (left &&& right) }
  | .word word, .constant k | .constant k, .word word =>
    .next { registers with a := .word { word with mask := word.mask &&& k } }
  | .word _, .word _ => .stuck

/-- Other arithmetic, which symbols can follow only on constants. -/
def compute (registers : Registers) (op : Bpf.AluOp) (source : Bpf.Source) : Move :=
  match registers.a, registers.operand source with
  | .constant left, .constant right =>
    if op.divides && right == 0 then (if source = .x then .done 0 else .stuck)
    else if op.shifts && right ≥ 32 && source ≠ .x then .stuck
    else .next { registers with a := .constant (op.apply left right) }
  | _, _ => .stuck

/-- A conditional jump. A test has its word on the left. -/
def jump (registers : Registers) (comparison : Bpf.Comparison) (ifTrue ifFalse : Nat) :
    Half → Half → Move
  | .word left, right => .branch ⟨left, comparison, right⟩ ifTrue ifFalse
  | .constant left, .constant right =>
    .next registers (if comparison.holds left right then ifTrue else ifFalse)
  | .constant left, .word right =>
    match comparison with
    | .gt => .branch ⟨right, .ge, .constant left⟩ ifFalse ifTrue
    | .ge => .branch ⟨right, .gt, .constant left⟩ ifFalse ifTrue
    | .eq | .set => .branch ⟨right, comparison, .constant left⟩ ifTrue ifFalse

/-- `Bpf.step`, on symbols. -/
def step (registers : Registers) : Bpf.Instruction → Move
  | .loadAbsolute size offset =>
    if h : size = .word ∧ offset.toNat < 64 ∧ offset.toNat % 4 = 0 then
      .next { registers with a := .word { index := ⟨offset.toNat / 4, by omega⟩ } }
    else .stuck
  | .loadLength target => .next (registers.set (.constant 64) target)
  | .loadConstant target value => .next (registers.set (.constant value) target)
  | .loadScratch target cell =>
    match registers.scratch[cell.toNat]? with
    | some (some value) => .next (registers.set value target)
    | _ => .stuck
  | .store source cell =>
    if h : cell.toNat < 16 then
      let scratch := registers.scratch.set cell.toNat (some (registers.get source))
      .next { registers with scratch }
    else .stuck
  | .alu .and source => registers.mask registers.a (registers.operand source)
  | .alu op source => registers.compute op source
  | .neg =>
    match registers.a with
    | .constant value => .next { registers with a := .constant (-value) }
    | .word _ => .stuck
  | .tax => .next { registers with x := registers.a }
  | .txa => .next { registers with a := registers.x }
  | .jump skip => .next registers skip.toNat
  | .branch comparison source ifTrue ifFalse =>
    registers.jump comparison ifTrue.toNat ifFalse.toNat registers.a (registers.operand source)
  | .ret value => .done value
  | .retA =>
    match registers.a with
    | .constant value => .done value
    | .word _ => .stuck
  | _ => .stuck

end Registers

/-- The diagram of what is left of a stack. `depth` bounds the instructions on a path. -/
def ofProgress : (depth : Nat) → Progress → Work Progress Dag Dag
  | 0, _ => giveUp
  | depth + 1, progress => remember progress fun _ => do
    -- A state weighs as much as several nodes.
    spend 4
    match progress.program with
    | [] => leaf (.stuck progress)
    | instruction :: rest =>
      let after (registers : Registers) (skip : Nat) : Progress := { progress with
        position := progress.position + 1 + skip, registers, program := rest.drop skip }
      match progress.registers.step instruction with
      | .next registers skip => ofProgress depth (after registers skip)
      | .branch test ifTrue ifFalse =>
        let yes ← ofProgress depth (after progress.registers ifTrue)
        let no ← ofProgress depth (after progress.registers ifFalse)
        fork (.test test) yes no
      | .done result =>
        let winner := if rank result < rank progress.winner then result else progress.winner
        match progress.later with
        | [] => leaf (.action (.ofResult winner))
        | program :: later => ofProgress depth { winner, program, later }
      | .stuck => leaf (.stuck progress)

/-- The diagram from a node of the compiler's graph. `depth` bounds the nodes on a path. -/
def ofGraph (graph : Graph) : (depth : Nat) → NodeId → Work NodeId Dag Dag
  | 0, _ => giveUp
  | depth + 1, id => remember id fun _ =>
    match graph[id]? with
    | none => giveUp
    | some (.ret code) => leaf (.action (.ofResult code))
    | some (.branch test yes no) => do
      let yes ← ofGraph graph depth yes
      let no ← ofGraph graph depth no
      fork (.test test) yes no

/-- How many instructions, or rules and ranges, finding one verdict may visit. -/
def Side.size : Side → Nat
  | .policy rules => (rules.sections.flatMap (·.rules.map (·.calls.length + 1))).sum
  | .stack filters => (filters.map (·.length + 1)).sum

/-- The side's diagram. -/
def ofSide {κ β : Type} [BEq κ] [Hashable κ] (side : Side) : Work κ β Dag :=
  match side with
  | .policy policy =>
    let (root, graph) := diagram (lower policy) []
    afresh (ofGraph graph graph.size root)
  | .stack [] => leaf (.action .allow)
  | .stack (program :: later) =>
    afresh (ofProgress side.size { winner := Action.allow.code, program, later })

end Surety.Diff
