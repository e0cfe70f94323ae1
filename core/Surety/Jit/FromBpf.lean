module

public import Surety.Jit.Liveness
public import Surety.Jit.Pair
public import Surety.Spec.Checker

/-!
Lowers classic BPF to blocks. On the way forward it tracks what the flags hold, so that
`jgt #5; jeq #5` compares once, and it drops instructions that nothing reaches.
-/

@[expose] public section

namespace Surety.Jit.FromBpf

open Bpf (Instruction Program Source Kind)

/-- What is known on every way into an instruction. -/
inductive Known
  /-- There is no way in. -/ | unreached
  /-- The flags hold the comparison of A with this. -/ | compared (source : Source)
  /-- Nothing. -/ | nothing
  deriving DecidableEq

/-- What is known if either may be the way in. -/
@[inline] def Known.meet : Known → Known → Known
  | .unreached, known => known
  | known, other => if known = other then known else .nothing

/-- The same register. -/
def register : Bpf.Register → Register
  | .a => .a
  | .x => .x

/-- The condition that a conditional jump tests. -/
def condition : Bpf.Comparison → Condition
  | .eq => .eq
  | .gt => .gt
  | .ge => .ge
  | .set => .set

/-- Goes on to the next instruction. -/
def next : Block := .goto (.skip 0)

/-- The block that goes on after each skip that a conditional jump can have. -/
def gotos : Array Block := .ofFn (n := 256) fun skip => .goto (.skip skip)

/-- `.goto (.skip skip)`, shared by all filters to save allocating it. -/
@[inline] def goto (skip : UInt8) : Block := gotos[skip.toNat]'(by simp [gotos, skip.toNat_lt])

section

variable (blind : Bool) (position : Nat)

/-- Gives `use` a second operand. -/
@[inline] def withSource (source : Source) (use : Operand → Block) : Block :=
  match source with
  | .k value => withConstant blind position value use
  | .x => use (.register .x)

/-- Gives `use` the offset of a load: as a constant if it is small, and else in T. -/
@[inline] def withOffset (offset : UInt32) (use : Option UInt32 → Block) : Block :=
  if blind then .secret position (use none)
  else if offset < 0x800 then use (some offset)
  else .op (.move .t (.constant offset)) (use none)

/-- Divides by X. If X is 0 the filter returns 0, which is then in A. -/
def divideByX (op : Bpf.AluOp) : Block :=
  .op (.move .t (.register .a)) <| .op (.move .a (.register .x)) <| .op (.compare (.constant 0)) <|
    .branch .eq true .exit <| .op (.move .a (.register .t)) <| .op (.alu op (.register .x)) next

/-- Turns the byte in A into a header's length in X, and gets A back from X. -/
def finishHeaderLength : Block :=
  .op (.alu .and (.constant 0xf)) <| .op (.alu .lsh (.constant 2)) <|
    .op (.move .t (.register .a)) <| .op (.move .a (.register .x)) <|
      .op (.move .x (.register .t)) next

/-- The block for an instruction that is reached. -/
def block (kind : Kind) (known : Known) : Instruction → Block
  | .loadAbsolute size offset =>
    match kind with
    | .seccomp => withOffset blind position offset fun offset => .op (.loadField .a offset) next
    | .socket =>
      if offset < Bpf.ancillaryBase then withOffset blind position offset (.load size · next)
      else if offset = Bpf.ancillaryXor then .op (.alu .xor (.register .x)) next
      else withConstant blind position offset fun offset => .op (.move .t offset) (.ancillary next)
  | .loadIndirect size offset =>
    withConstant blind position offset fun offset => .op (.index offset) (.load size none next)
  | .loadHeaderLength offset =>
    .op (.move .x (.register .a)) <|
      withOffset blind position offset (.load .byte · finishHeaderLength)
  | .loadLength target =>
    match kind with
    | .seccomp => .op (.move (register target) (.constant 64)) next
    | .socket => .op (.loadLength (register target)) next
  | .loadConstant target value =>
    withConstant blind position value fun value => .op (.move (register target) value) next
  | .loadScratch target cell => .op (.loadCell (register target) cell) next
  | .store source cell => .op (.storeCell (register source) cell) next
  | .alu op source =>
    if op.divides ∧ source = .x then divideByX op
    else withSource blind position source fun source => .op (.alu op source) next
  | .neg => .op .neg next
  | .tax => .op (.move .x (.register .a)) next
  | .txa => .op (.move .a (.register .x)) next
  | .jump skip => .goto (.skip skip.toNat)
  | .branch comparison source ifTrue ifFalse =>
    let choose : Block := .branch (condition comparison) true (.skip ifTrue.toNat) (goto ifFalse)
    if comparison = .set then
      withSource blind position source fun source => .op (.test source) choose
    else if !blind ∧ known = .compared source then choose
    else withSource blind position source fun source => .op (.compare source) choose
  | .ret value =>
    if blind then .secret position (.op (.move .a (.register .t)) (.goto .exit)) else .ret value
  | .retA => .goto .exit

/-- Records a way into the instruction that is `skip` after the next. -/
@[inline] def reach (incoming : Array Known) (skip : Nat) (known : Known) : Array Known :=
  incoming.modify (position + 1 + skip) (·.meet known)

/-- Records the ways out of the instruction at `position`. With blinding nothing is recorded of
the flags, since that would tell which constants are equal. -/
@[inline] def spread (known : Known) (incoming : Array Known) (instruction : Instruction) :
    Array Known :=
  match instruction with
  | .jump skip => reach position incoming skip.toNat known
  | .branch comparison source ifTrue ifFalse =>
    let known := if blind ∨ comparison = .set then .nothing else .compared source
    reach position (reach position incoming ifTrue.toNat known) ifFalse.toNat known
  | .ret _ | .retA => incoming
  | _ => reach position incoming 0 .nothing

/-- The pair that starts at `position`, unless there is a way into its second instruction. -/
@[inline] def pairAt (pairs : Bool) (incoming : Array Known) (first second : Instruction) :
    Option Pair :=
  if pairs then
    (Pair.of first second).filter fun _ => incoming.getD (position + 1) .nothing matches .unreached
  else none

/-- Records the ways out of that pair. -/
@[inline] def spreadPair (incoming : Array Known) (pair : Pair) : Array Known :=
  reach position (reach position incoming (pair.inside.toNat + 1) .nothing)
    (pair.outside.toNat + 1) .nothing

end

/-- The blocks for the instructions from `position` on. -/
def blocks (pairs blind : Bool) (kind : Kind) (position : Nat) (incoming : Array Known) :
    Program → List Block
  | [] => []
  | instruction :: rest =>
    let known := incoming.getD position .nothing
    if known = .unreached then next :: blocks pairs blind kind (position + 1) incoming rest
    else match pairAt position pairs incoming instruction (rest.headD .retA) with
      | some pair =>
        pair.block ::
          blocks pairs blind kind (position + 1) (spreadPair position incoming pair) rest
      | none =>
        block blind position kind known instruction :: blocks pairs blind kind (position + 1)
          (spread blind position known incoming instruction) rest

/-- Clears the registers whose first value may be read. -/
def clearing (table : Array Live) : Block :=
  let clear (target : Bpf.Register) (rest : Block) :=
    if liveAt table target 0 then .op (.move (register target) (.constant 0)) rest else rest
  clear .a (clear .x next)

/-- A filter's first block. -/
def start (program : Program) : Block := clearing (liveness program)

/-- How many cells the instruction needs the frame to have. -/
def cellsOf : Instruction → Nat
  | .loadScratch _ cell | .store _ cell => min 16 (cell.toNat + 1)
  | _ => 0

/-- The instruction's constant, or 0 if it has none. Jumps and cell numbers are not constants. -/
def constantOf : Instruction → UInt32
  | .loadAbsolute _ k | .loadIndirect _ k | .loadHeaderLength k | .loadConstant _ k
  | .alu _ (.k k) | .branch _ (.k k) .. | .ret k => k
  | _ => 0

/-- Lowers a filter. Its first block initialises registers, and one follows for each instruction.
Secret number `n` is the constant of instruction `n`. A blinded filter has no pairs, since they
would tell which constants are close. -/
def lower (pairs blind : Bool) (kind : Kind) (program : Program) : Filter :=
  let instructions := program.toArray
  let incoming := (Array.replicate instructions.size Known.unreached).setIfInBounds 0 .nothing
  { blocks := start program :: blocks (!blind && pairs) blind kind 0 incoming program
    secret := fun position => (instructions[position]?.map constantOf).getD 0
    cells := program.foldl (fun cells instruction => max cells (cellsOf instruction)) 0
    onPackets := kind = .socket }

end Surety.Jit.FromBpf
