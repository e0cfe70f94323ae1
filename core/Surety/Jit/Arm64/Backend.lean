module

public import Surety.Jit.Arm64.Constant
public import Surety.Jit.Arm64.Encode
public import Surety.Jit.Fixed.Emitters
public import Surety.Spec.Arm64

/-!
The arm64 back end. It uses `x0` to `x5` and no other general register, so there is nothing to save
except around a call of the callback. A sits where the result goes; T and X sit where the callback
takes them.
-/

@[expose] public section

namespace Surety.Arm64

open Jit (Operand Op)
open Jit.Fixed (pushWord pushWords)

/-- Holds A. -/ abbrev regA : Register := 0
/-- Holds T. -/ abbrev regT : Register := 1
/-- Free within one operation. -/ abbrev spare : Register := 2
/-- Holds X. -/ abbrev regX : Register := 3
/-- Free within one operation. -/ abbrev spare' : Register := 4
/-- Holds the address of the context. -/ abbrev regContext : Register := 5
/-- Holds the return address. -/ abbrev lr : Register := 30
/-- Register 31, where it is the stack pointer. -/ abbrev sp : Register := 31

/-- Where each of the filter's registers is kept. -/
def allocate : Jit.Register → Register
  | .a => regA
  | .x => regX
  | .t => regT

/-- Copies a register. -/
abbrev mov (width : Width) (d m : Register) : Instruction := .logicRegister width .orr d zr m

/-- Gets an operand into a register, for the instructions that `use` makes. -/
@[inline] def withRegister (source : Operand) (use : Register → List Instruction) :
    List Instruction :=
  match source with
  | .register register => use (allocate register)
  | .constant value => loadConstant spare value ++ use spare

/-- `d := n op source`, where `opposite` does the same with the negated source. -/
def addOperand (op opposite : AddOp) (d n : Register) (source : Operand) : List Instruction :=
  let general (_ : Unit) := withRegister source fun m => [.addRegister .w op d n m]
  match source with
  | .register _ => general ()
  | .constant value =>
    match asAddend value, asAddend (-value) with
    | some (imm, shifted), _ => [.addImmediate .w op d n imm shifted]
    | none, some (imm, shifted) => [.addImmediate .w opposite d n imm shifted]
    | none, none => general ()

/-- `d := A op source` -/
def logicOperand (op : LogicOp) (d : Register) (source : Operand) : List Instruction :=
  let general (_ : Unit) := withRegister source fun m => [.logicRegister .w op d regA m]
  match source with
  | .register _ => general ()
  | .constant value =>
    match asBitmask value with
    | some (immr, imms) => [.logicImmediate op d regA immr imms]
    | none => general ()

/-- `A := A op source` -/
def arithmetic : Bpf.AluOp → Operand → List Instruction
  | .add, source => addOperand .add .sub regA regA source
  | .sub, source => addOperand .sub .add regA regA source
  | .and, source => logicOperand .and regA source
  | .or, source => logicOperand .orr regA source
  | .xor, source => logicOperand .eor regA source
  | .mul, source => withRegister source fun m => [.madd regA regA m zr]
  | .div, source => withRegister source fun m => [.binary .udiv regA regA m]
  | .mod, source =>
    withRegister source fun m => [.binary .udiv spare' regA m, .msub regA spare' m regA]
  | .lsh, .constant count => [.ubfm regA regA ((32 - count.toNat) % 32) (31 - count.toNat)]
  | .rsh, .constant count => [.ubfm regA regA count.toNat 31]
  | .lsh, .register count => [.binary .lslv regA regA (allocate count)]
  | .rsh, .register count => [.binary .lsrv regA regA (allocate count)]

/-- The logarithm of a size. -/
def scaleOf : Bpf.Size → Fin 4
  | .byte => 0
  | .half => 1
  | .word => 2

/-- `d :=` the bytes at `n` plus the offset, which is T if it is no constant. -/
def loadAt (size : Bpf.Size) (d n : Register) : Option UInt32 → List Instruction
  | none => [.loadIndexed (scaleOf size) d n regT]
  | some offset =>
    let offset := offset.toNat
    if offset % size.bytes = 0 then [.access .load (scaleOf size) d n (offset / size.bytes)]
    else if offset < 0x100 then [.loadUnscaled (scaleOf size) d n offset]
    else [.addImmediate .x .add spare n offset false, .access .load (scaleOf size) d spare 0]

/-- Turns the bytes just loaded into A from network order. -/
def swapBytes : Bpf.Size → List Instruction
  | .byte => []
  | .half => [.rev16 regA regA]
  | .word => [.rev regA regA]

/-- The instructions for an operation. -/
def operation : Op → List Instruction
  | .move target (.constant value) => loadConstant (allocate target) value
  | .move target (.register source) => [mov .w (allocate target) (allocate source)]
  | .alu op source => arithmetic op source
  | .neg => [.addRegister .w .sub regA zr regA]
  | .index source => addOperand .add .sub regT regX source
  | .compare source => addOperand .subs .adds zr regA source
  | .either low gap => [.addImmediate .w .subs spare regA low.toNat false, .ccmp spare gap.toNat]
  | .test source => logicOperand .ands zr source
  | .loadField target offset => loadAt .word (allocate target) regContext offset
  | .loadLength target => loadAt .word (allocate target) regContext (some 16)
  | .loadCell target cell => [.access .load 2 (allocate target) sp cell.toNat]
  | .storeCell source cell => [.access .store 2 (allocate source) sp cell.toNat]
  | .loadLinear size offset =>
    .access .load 3 spare regContext 0 :: (loadAt size regA spare offset ++ swapBytes size)

/-- Compares the length of the linear part with the end of a load. -/
def checkBounds (size : Bpf.Size) : Option UInt32 → List Instruction
  | some offset =>
    [.access .load 3 spare regContext 1,
      .addImmediate .x .subs zr spare (offset.toNat + size.bytes) false]
  | none =>
    [.access .load 3 spare regContext 1, .addImmediate .x .add spare' regT size.bytes false,
      .addRegister .x .subs zr spare spare']

/-- Starts a packet load. The inline path waits for neither move. -/
def probe (size : Bpf.Size) (offset : Option UInt32) (ticket : UInt32) : List Instruction :=
  let checked := .moveWide .movz regA ticket.toNat false :: checkBounds size offset
  match offset with
  | some offset => .moveWide .movz regT offset.toNat false :: checked
  | none => checked

/-- Branches if the condition has this outcome. -/
@[inline] def branchIf (condition : Jit.Condition) (outcome : Bool) (offset : Int) : Instruction :=
  match condition with
  | .eq => .bCond (if outcome then .eq else .ne) offset
  | .gt => .bCond (if outcome then .hi else .ls) offset
  | .ge => .bCond (if outcome then .hs else .lo) offset
  | .set => .bCond (if outcome then .ne else .eq) offset
  | .failed => .testSign outcome regA offset

/-- How many instructions `branchIf` reaches, either way. -/
def branchRange : Jit.Condition → Int
  | .failed => 0x2000
  | _ => 0x40000

/-- Keeps the context, and makes a frame if there are cells. -/
def prologue (frame : Nat) : List Instruction :=
  mov .x regContext 0 :: if frame = 0 then [] else [.addImmediate .x .sub sp sp frame false]

/-- Drops the frame. -/
def epilogue (frame : Nat) : List Instruction :=
  if frame = 0 then [] else [.addImmediate .x .add sp sp frame false]

/-- Saves what the callback may overwrite. -/
def save : List Instruction :=
  [.stp lr regX (-4), .access .store 3 regContext sp 2, .access .store 3 regA sp 3]

/-- `d := n` modulo `2 ^ count` -/
abbrev lowBits (d n : Register) (count : Nat) : Instruction :=
  .logicImmediate .and d n 0 (count - 1)

/-- Sets the arguments that are not in place already. -/
def passArguments : Jit.Errand → List Instruction
  | .ancillary => [mov .w 4 regA, .moveWide .movz 2 0 false, mov .x 0 regContext]
  | .bytes => [lowBits 2 regA 3, mov .x 0 regContext]

/-- Only around a call does the return address pass through memory, so only there is it signed. -/
def beforeCall (signs : Bool) (errand : Jit.Errand) : List Instruction :=
  (if signs then [.paciasp] else []) ++ (save ++ passArguments errand)

/-- Restores what was saved, with A's ticket in T. -/
def afterCall (signs : Bool) : List Instruction :=
  .access .load 3 regT sp 3 :: lowBits regT regT 7 :: .access .load 3 regContext sp 2 ::
    .ldp lr regX 4 :: if signs then [.autiasp] else []

/-- `T := T xor key` -/
def unmask (key : UInt32) : List Instruction :=
  loadHalves spare key ++ [.logicRegister .w .eor regT regT spare]

/-- Writes an operation, with no list for a comparison with a small constant. -/
def pushOperation (buffer : ByteArray) (op : Op) : ByteArray :=
  let general (_ : Unit) := pushWords .little Instruction.encode buffer (operation op)
  match op with
  | .compare (.constant value) =>
    if value < 0x1000 then
      pushWord .little buffer (Instruction.addImmediate .w .subs zr regA value.toNat false).encode
    else general ()
  | _ => general ()

/-- Writes a conditional branch. -/
def pushBranch (buffer : ByteArray) (condition : Jit.Condition) (outcome : Bool) (offset : Nat) :
    ByteArray :=
  pushWord .little buffer (branchIf condition outcome offset).encode

/-- The emitters. With `signs`, a return address is signed while it is on the stack. -/
@[inline] abbrev emitters (signs : Bool) : Jit.Fixed.Emitters Instruction where
  order := .little
  encode := Instruction.encode
  prologue := prologue
  epilogue := epilogue
  ret := .ret
  barrier := [0xd5033f9f, 0xd5033fdf] -- dsb sy; isb
  operation := operation
  branch := .b
  branchIf := branchIf
  branchRange := branchRange
  branchAndLink := .bl
  beforeCall := beforeCall signs
  afterCall := afterCall signs
  callSteps := 15
  probe := probe
  probeSteps := 4
  recognise ticket := .addImmediate .w .subs zr regT ticket.toNat false
  loadMasked := loadHalves regT
  unmask := unmask
  near := 0xffff8
  pairs := true
  pushOperation := pushOperation
  pushBranch := pushBranch
  pushOperation_eq buffer op := by
    fun_cases pushOperation <;>
      first | rfl | (simp only [operation, addOperand, asAddend, *]; rfl)

/-- arm64, as the JIT takes it. -/
abbrev target (signs : Bool) : Jit.Target := ⟨machine, (emitters signs).backend⟩

end Surety.Arm64
