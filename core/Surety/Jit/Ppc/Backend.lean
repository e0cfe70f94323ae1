module

public import Surety.Jit.Fixed.Emitters
public import Surety.Jit.Ppc.Encode
public import Surety.Spec.Ppc

/-!
The PowerPC back end. It uses only registers that a callee may overwrite, so there is nothing to
save except around a call of the callback. A sits where the result goes; T and X sit where the
callback takes them.
-/

@[expose] public section

namespace Surety.Ppc

open Jit.Fixed (pushWord pushWords)

/-- The stack pointer. -/ abbrev sp : Nat := 1
/-- Holds A. -/ abbrev regA : Nat := 3
/-- Holds T. -/ abbrev regT : Nat := 4
/-- Free within one operation. -/ abbrev spare : Nat := 5
/-- Holds X. -/ abbrev regX : Nat := 6
/-- Free within one operation. -/ abbrev spare' : Nat := 7
/-- Holds the address of the context. -/ abbrev regContext : Nat := 8

/-- Where each of the filter's registers is kept. -/
def allocate : Jit.Register → Nat
  | .a => regA
  | .x => regX
  | .t => regT

/-- Copies a register. -/
abbrev mr (a s : Nat) : Instruction := .logic .or false a s s

/-- Loads a signed constant of 16 bits. -/
abbrev li (t imm : Nat) : Instruction := .addi false t 0 imm

/-- Whether the constant is one of those. -/
def isSmall (value : UInt32) : Bool := value < 0x8000 || value ≥ 0xffff8000

/-- `d := value`, always in two instructions. -/
def loadHalves (d : Nat) (value : UInt32) : List Instruction :=
  [.addi true d 0 (value.toNat / 0x10000), .logicImmediate .or d d (value.toNat % 0x10000)]

/-- `d := value`, in one instruction if any can. -/
def loadConstant (d : Nat) (value : UInt32) : List Instruction :=
  if isSmall value then [li d (value.toNat % 0x10000)]
  else if value.toNat % 0x10000 = 0 then [.addi true d 0 (value.toNat / 0x10000)]
  else loadHalves d value

/-- Gets an operand into a register, for the instructions that `use` makes. -/
@[inline] def withRegister (source : Jit.Operand) (use : Nat → List Instruction) :
    List Instruction :=
  match source with
  | .register register => use (allocate register)
  | .constant value => loadConstant spare value ++ use spare

/-- `short` with the source, if that is a constant that `fits`. Otherwise `long` with a register. -/
@[inline] def withImmediate (source : Jit.Operand) (fits : UInt32 → Bool)
    (short long : Nat → Instruction) : List Instruction :=
  match source with
  | .constant value =>
    if fits value then [short (value.toNat % 0x10000)] else withRegister source ([long ·])
  | .register _ => withRegister source ([long ·])

/-- `d := A op source`. `and` records its result. -/
def logicOperand (op : LogicOp) (d : Nat) (source : Jit.Operand) : List Instruction :=
  withImmediate source (· < 0x10000) (.logicImmediate op d regA) (.logic op (op = .and) d regA)

/-- `d := a + source` -/
def addOperand (d a : Nat) (source : Jit.Operand) : List Instruction :=
  withImmediate source isSmall (.addi false d a) (.arithmetic .add d a)

/-- Shifts A. The processor reads six bits of a count, and a filter five. -/
def shift (op : Shift) : Jit.Operand → List Instruction
  | .constant count => if count = 0 then [] else [.shiftImmediate op regA regA count.toNat]
  | .register count => [.logicImmediate .and spare (allocate count) 31, .shift op regA regA spare]

/-- `A := A op source` -/
def arithmetic (source : Jit.Operand) : Bpf.AluOp → List Instruction
  | .add => addOperand regA regA source
  | .sub => withRegister source ([.arithmetic .subf regA · regA])
  | .and => logicOperand .and regA source
  | .or => logicOperand .or regA source
  | .xor => logicOperand .xor regA source
  | .mul => withRegister source ([.arithmetic .mullw regA regA ·])
  | .div => withRegister source ([.arithmetic .divwu regA regA ·])
  | .mod => withRegister source fun b => [.arithmetic .divwu spare' regA b,
      .arithmetic .mullw spare' spare' b, .arithmetic .subf regA spare' regA]
  | .lsh => shift .slw source
  | .rsh => shift .srw source

/-- The load of a size. -/
def loadOf : Bpf.Size → Load
  | .byte => .lbz
  | .half => .lhz
  | .word => .lwz

/-- `d :=` the bytes at `a` plus the offset, which is T if it is no constant. -/
def loadAt (size : Load) (d a : Nat) : Option UInt32 → Instruction
  | none => .loadIndexed size d a regT
  | some offset => .load size d a offset.toNat

/-- The bytes of a frame below its cells. They start with the address of the caller's frame. -/
abbrev header : Nat := 16

/-- The instructions for an operation. -/
def operation : Jit.Op → List Instruction
  | .move target (.constant value) => loadConstant (allocate target) value
  | .move target (.register source) => [mr (allocate target) (allocate source)]
  | .alu op source => arithmetic source op
  | .neg => [.neg regA regA]
  | .index source => addOperand regT regX source
  | .compare source => withImmediate source (· < 0x10000) (.cmplwi regA) (.cmplw regA)
  | .test source => logicOperand .and spare' source
  | .loadField target offset => [loadAt .lwz (allocate target) regContext offset]
  | .either .. => []
  | .loadLength target => [.load .lwz (allocate target) regContext 8]
  | .loadCell target cell => [.load .lwz (allocate target) sp (header + 4 * cell.toNat)]
  | .storeCell source cell => [.stw false (allocate source) sp (header + 4 * cell.toNat)]
  | .loadLinear size offset =>
    [.load .lwz spare regContext 0, loadAt (loadOf size) regA spare offset]

/-- Starts a packet load. If T is 2³¹ or more, the end of the load is all ones, so it cannot
wrap. -/
def probe (size : Bpf.Size) (offset : Option UInt32) (ticket : UInt32) : List Instruction :=
  match offset with
  | some offset => [li regT offset.toNat, li regA ticket.toNat, .load .lwz spare regContext 4,
      .cmplwi spare (offset.toNat + size.bytes)]
  | none =>
    [.shiftImmediate .srw spare regT 31, .neg spare spare, .addi false spare' regT size.bytes,
      .logic .or false spare' spare' spare, li regA ticket.toNat, .load .lwz spare regContext 4,
      .cmplw spare spare']

/-- The bit for each of our conditions, and the value that it has if the condition holds. -/
@[inline] def bitFor : Jit.Condition → Bit × Bool
  | .eq => (.eq, true)
  | .gt => (.gt, true)
  | .ge => (.lt, false)
  | .set => (.eq, false)
  | .failed => (.lt, true)

/-- Makes a frame of so many bytes, and links it to the one before. -/
abbrev push (bytes : Nat) : Instruction := .stw true sp sp (0x10000 - bytes)

/-- Saves what the callback may overwrite, and passes its arguments. The return address goes in this
frame, since a filter never writes to its caller's. -/
def beforeCall (errand : Jit.Errand) : List Instruction :=
  [push 32, .mflr, .stw false 0 sp 8, .stw false regA sp 12, .stw false regX sp 16,
    .stw false regContext sp 20] ++
  (match errand with
    | .ancillary => [li 5 0, mr 7 regA]
    | .bytes => [.logicImmediate .and 5 regA 7]) ++ [mr 3 regContext]

/-- Tests the upper half of the answer, and restores what was saved, with A's ticket in T. -/
def afterCall : List Instruction :=
  [.load .lwz spare sp 12, .logicImmediate .and spare spare 0x7f, .logic .and true 0 3 3, mr regA 4,
    mr regT spare, .load .lwz regX sp 16, .load .lwz regContext sp 20, .load .lwz 0 sp 8, .mtlr,
    .addi false sp sp 32]

/-- Writes an instruction in front of the code so far. -/
@[inline] def put (instruction : Instruction) (buffer : ByteArray) : ByteArray :=
  pushWord .big buffer instruction.encode

/-- Writes an operation, with no list for the commonest. -/
def pushOperation (buffer : ByteArray) (op : @& Jit.Op) : ByteArray :=
  let general (_ : Unit) := pushWords .big Instruction.encode buffer (operation op)
  match op with
  | .compare (.constant value) =>
    if value < 0x10000 then put (.cmplwi regA (value.toNat % 0x10000)) buffer else general ()
  | .alu .and (.constant mask) =>
    if mask < 0x10000 then put (.logicImmediate .and regA regA (mask.toNat % 0x10000)) buffer
    else general ()
  | .move .a (.constant value) =>
    if isSmall value then put (li regA (value.toNat % 0x10000)) buffer else general ()
  | .loadField .a (some offset) => put (.load .lwz regA regContext offset.toNat) buffer
  | .loadLinear size (some offset) =>
    put (.load .lwz spare regContext 0) <| put (.load (loadOf size) regA spare offset.toNat) buffer
  | _ => general ()

/-- Writes a conditional branch. -/
def pushBranch (buffer : ByteArray) (condition : Jit.Condition) (outcome : Bool) (offset : Nat) :
    ByteArray :=
  put (.bc (bitFor condition).1 ((bitFor condition).2 == outcome) offset) buffer

/-- Writes a probe, with no list if its offset is a constant. -/
def pushProbe (buffer : ByteArray) (size : Bpf.Size) (offset : Option UInt32) (ticket : UInt32) :
    ByteArray :=
  match offset with
  | some offset => put (li regT offset.toNat) <| put (li regA ticket.toNat) <|
    put (.load .lwz spare regContext 4) <| put (.cmplwi spare (offset.toNat + size.bytes)) buffer
  | none => pushWords .big Instruction.encode buffer (probe size none ticket)

/-- The emitters. -/
@[inline] abbrev emitters : Jit.Fixed.Emitters Instruction where
  order := .big
  encode := Instruction.encode
  prologue frame := mr regContext 3 :: if frame = 0 then [] else [push (frame + header)]
  epilogue frame := if frame = 0 then [] else [.addi false sp sp (frame + header)]
  ret := .blr
  barrier := [0x7fe00008] -- trap
  operation := operation
  branch := .b false
  branchIf condition outcome := .bc (bitFor condition).1 ((bitFor condition).2 == outcome)
  branchRange _ := 0x2000
  branchAndLink := .b true
  beforeCall := beforeCall
  afterCall := afterCall
  callSteps := 22
  probe := probe
  probeSteps := 7
  recognise ticket := .cmplwi regT ticket.toNat
  loadMasked := loadHalves regT
  unmask key := loadHalves spare key ++ [.logic .xor false regT regT spare]
  near := 0x7ff8
  pushOperation := pushOperation
  pushBranch := pushBranch
  pushProbe := pushProbe
  loadCounts _ offset _ := (if offset.isSome then 4 else 7, 2)
  pushOperation_eq buffer op := by
    fun_cases pushOperation <;> first
      | rfl
      | simp [operation, arithmetic, logicOperand, withImmediate, loadConstant, allocate, put,
          pushWords, *]
  pushProbe_eq _ _ offset _ := by cases offset <;> rfl
  loadCounts_eq _ offset _ := by cases offset <;> rfl

/-- PowerPC, as the JIT takes it. -/
abbrev target : Jit.Target := ⟨design.machine, emitters.backend⟩

end Surety.Ppc
