module

public import Surety.Jit.Arm.Encode
public import Surety.Jit.Fixed.Emitters
public import Surety.Spec.Arm

/-!
The ARMv7 back end. It uses only the registers that a callee may overwrite, so there is nothing to
save except around a call of the callback. A sits where the result goes; T and X sit where the
callback takes them.
-/

@[expose] public section

namespace Surety.Arm

open Jit.Fixed (lowestBit pushWord pushWords pushWords_append)

/-- Holds A. -/ abbrev regA : Nat := 0
/-- Holds T. -/ abbrev regT : Nat := 1
/-- Free within one operation. -/ abbrev spare : Nat := 2
/-- Holds X. -/ abbrev regX : Nat := 3
/-- Holds the address of the context. -/ abbrev regContext : Nat := 12
/-- The stack pointer. -/ abbrev sp : Nat := 13
/-- Holds the return address. -/ abbrev lr : Nat := 14

/-- Where each of the filter's registers is kept. -/
def allocate : Jit.Register → Nat
  | .a => regA
  | .x => regX
  | .t => regT

/-- An instruction without a condition. -/
abbrev always (operation : Operation) : Instruction := { operation }

/-- A register as it is. -/
abbrev plain (m : Nat) : Operand := .shifted m .lsl 0

/-- A constant below 256. -/
abbrev small (byte : Nat) : Operand := .immediate byte 0

/-- `mov rd, operand` -/
abbrev mov (d : Nat) (operand : Operand) : Instruction := always (.move false d operand)

/-- The byte and the rotation that make a constant, if any do. The specification checks the
guess. -/
@[inline] def asImmediate (value : UInt32) : Option Operand :=
  if value < 0x100 then some (small value.toNat)
  else
    -- A byte that wraps around starts above the low six bits.
    let start := lowestBit (if value < 0x1000 then value else value &&& ~~~0x3f) / 2 * 2
    let byte := value >>> start ||| value <<< (32 - start)
    let rotation := (16 - start.toNat / 2) % 16
    if byte < 0x100 ∧ rotated byte.toNat rotation = value then some (.immediate byte.toNat rotation)
    else none

/-- `d := value`, always in two instructions. -/
def loadHalves (d : Nat) (value : UInt32) : List Instruction :=
  [always (.moveHalf false d (value.toNat % 0x10000)),
    always (.moveHalf true d (value.toNat / 0x10000))]

/-- `d := value`, in one instruction if any can. -/
def loadConstant (d : Nat) (value : UInt32) : List Instruction :=
  if value < 0x10000 then [always (.moveHalf false d value.toNat)]
  else
    match asImmediate value, asImmediate (~~~value) with
    | some operand, _ => [mov d operand]
    | none, some operand => [always (.move true d operand)]
    | none, none => loadHalves d value

/-- Gives `use` the source as an operand. -/
@[inline] def withOperand (source : Jit.Operand) (use : Operand → Operation) : List Instruction :=
  match source with
  | .register register => [always (use (plain (allocate register)))]
  | .constant value =>
    match asImmediate value with
    | some operand => [always (use operand)]
    | none => loadConstant spare value ++ [always (use (plain spare))]

/-- Copies. -/
def move (target : Jit.Register) : Jit.Operand → List Instruction
  | .constant value => loadConstant (allocate target) value
  | .register source => [mov (allocate target) (plain (allocate source))]

/-- Long division of A by T, for the low `count` bits of the quotient. A becomes the remainder. If
it `counts`, the quotient is added to the spare register. -/
def longDivision (counts : Bool) : (count : Nat) → List Instruction
  | 0 => []
  | bit + 1 =>
    let weight : Operand := .immediate (1 + bit % 2) ((16 - bit / 2) % 16)
    always (.cmp regT (if bit = 0 then plain regA else .shifted regA .lsr bit)) ::
      ⟨.data .sub regA regA (.shifted regT .lsl bit), .ls⟩ ::
      ((if counts then [⟨.data .add spare spare weight, .ls⟩] else []) ++ longDivision counts bit)

/-- `A := A / T`, or else the remainder. -/
def divide : (divides quotient : Bool) → List Instruction
  | true, true => [always (.udiv regA regA regT)]
  | true, false => [always (.udiv spare regA regT), always (.mls regA spare regT regA)]
  | false, true => mov spare (small 0) :: (longDivision true 32 ++ [mov regA (plain spare)])
  | false, false => longDivision false 32

/-- Shifts A. The processor reads eight bits of a count, and a filter five. -/
def shift (direction : Shift) : Jit.Operand → List Instruction
  | .constant count =>
    if count = 0 then [] else [mov regA (.shifted regA direction count.toNat)]
  | .register count =>
    [always (.data .and spare (allocate count) (small 31)),
      mov regA (.shiftedBy regA direction spare)]

/-- `A := A op source` -/
def arithmetic (divides : Bool) (source : Jit.Operand) : Bpf.AluOp → List Instruction
  | .add => withOperand source (.data .add regA regA)
  | .sub => withOperand source (.data .sub regA regA)
  | .and => withOperand source (.data .and regA regA)
  | .or => withOperand source (.data .orr regA regA)
  | .xor => withOperand source (.data .eor regA regA)
  | .mul => move .t source ++ [always (.mul regA regA regT)]
  | .div => move .t source ++ divide divides true
  | .mod => move .t source ++ divide divides false
  | .lsh => shift .lsl source
  | .rsh => shift .lsr source

/-- The load of a size. -/
def loadOf : Bpf.Size → Load
  | .byte => .ldrb
  | .half => .ldrh
  | .word => .ldr

/-- `d :=` the bytes at `n` plus the offset, which is T if it is no constant. T may change. -/
def loadAt (size : Load) (d n : Nat) : Option UInt32 → List Instruction
  | none => [always (.loadIndexed size d n regT)]
  | some offset =>
    if size = .ldrh ∧ offset.toNat ≥ 0x100 then
      [always (.moveHalf false regT offset.toNat), always (.loadIndexed size d n regT)]
    else [always (.load size d n offset.toNat)]

/-- Turns the bytes just loaded into A from network order. -/
def swapBytes : Bpf.Size → List Instruction
  | .byte => []
  | .half => [always (.rev16 regA regA)]
  | .word => [always (.rev regA regA)]

/-- The instructions for an operation. -/
def operation (divides : Bool) : Jit.Op → List Instruction
  | .move target source => move target source
  | .alu op source => arithmetic divides source op
  | .neg => [always (.data .rsb regA regA (small 0))]
  | .index source => withOperand source (.data .add regT regX)
  | .compare source => withOperand source (.cmp regA)
  | .test source => withOperand source (.tst regA)
  | .loadField target offset => loadAt .ldr (allocate target) regContext offset
  | .either .. => []
  | .loadLength target => [always (.load .ldr (allocate target) regContext 8)]
  | .loadCell target cell => [always (.load .ldr (allocate target) sp (4 * cell.toNat))]
  | .storeCell source cell => [always (.str (allocate source) sp (4 * cell.toNat))]
  | .loadLinear size offset =>
    always (.load .ldr spare regContext 0) ::
      (loadAt (loadOf size) regA spare offset ++ swapBytes size)

/-- Starts a packet load. It compares what is left of the linear part after T with the size, since
their sum could wrap around. -/
def probe (size : Bpf.Size) (offset : Option UInt32) (ticket : UInt32) : List Instruction :=
  let start := [mov regA (small ticket.toNat), always (.load .ldr spare regContext 4)]
  let check : List Instruction := [always (.cmp spare (plain regT)),
    always (.data .sub spare spare (plain regT)), ⟨.cmp spare (small size.bytes), .hs⟩]
  match offset with
  | none => start ++ check
  | some offset =>
    always (.moveHalf false regT offset.toNat) :: (start ++
      if offset.toNat + size.bytes < 0x100 then
        [always (.cmp spare (small (offset.toNat + size.bytes)))]
      else check)

/-- The processor's condition for each of ours and its outcome. -/
def conditionFor : Jit.Condition → Bool → Condition
  | .eq, true | .set, false => .eq
  | .eq, false | .set, true => .ne
  | .gt, outcome => if outcome then .hi else .ls
  | .ge, outcome => if outcome then .hs else .lo
  | .failed, outcome => if outcome then .mi else .pl

/-- `sub sp` or `add sp`, unless by nothing. -/
def adjust (op : DataOp) (frame : Nat) : List Instruction :=
  if frame = 0 then [] else [always (.data op sp sp (small frame))]

/-- Saves what the callback may overwrite, and passes its arguments. The fifth, A, goes on the
stack, where the callback may overwrite it too. -/
def beforeCall (errand : Jit.Errand) : List Instruction :=
  [always (.data .sub sp sp (small 32)), always (.str regA sp 0), always (.str regA sp 4),
    always (.str regX sp 8), always (.str regContext sp 12), always (.str lr sp 16),
    match errand with
    | .ancillary => mov 2 (small 0)
    | .bytes => always (.data .and 2 regA (small 7)),
    mov 0 (plain regContext)]

/-- Tests the upper half of the answer, and restores what was saved, with A's ticket in T. -/
def afterCall : List Instruction :=
  [always (.cmp 1 (small 0)), always (.load .ldr regT sp 4),
    always (.data .and regT regT (small 0x7f)),
    always (.load .ldr regX sp 8), always (.load .ldr regContext sp 12),
    always (.load .ldr lr sp 16), always (.data .add sp sp (small 32))]

/-- Writes an instruction in front of the code so far. -/
@[inline] def put (operation : Operation) (buffer : ByteArray) (condition : Condition := .al) :
    ByteArray :=
  pushWord .little buffer (operation.encode condition.field)

/-- Writes `loadConstant`. -/
def putConstant (d : Nat) (value : UInt32) (buffer : ByteArray) : ByteArray :=
  if value < 0x10000 then put (.moveHalf false d value.toNat) buffer
  else pushWords .little Instruction.encode buffer (loadConstant d value)

/-- Writes `withOperand` of a constant. -/
@[inline] def putWithConstant (value : UInt32) (use : Operand → Operation) (buffer : ByteArray) :
    ByteArray :=
  match asImmediate value with
  | some operand => put (use operand) buffer
  | none => putConstant spare value (put (use (plain spare)) buffer)

theorem putConstant_eq (d value buffer) :
    putConstant d value buffer =
      pushWords .little Instruction.encode buffer (loadConstant d value) := by
  fun_cases putConstant
  · rw [loadConstant, if_pos ‹_›]; rfl
  · rfl

theorem putWithConstant_eq (value use buffer) :
    putWithConstant value use buffer =
      pushWords .little Instruction.encode buffer (withOperand (.constant value) use) := by
  fun_cases putWithConstant <;> simp only [withOperand, putConstant_eq, pushWords_append, *] <;> rfl

/-- Writes an operation, with no list for the commonest. -/
def pushOperation (divides : Bool) (buffer : ByteArray) (op : @& Jit.Op) : ByteArray :=
  let general (_ : Unit) := pushWords .little Instruction.encode buffer (operation divides op)
  match op with
  | .compare (.constant value) => putWithConstant value (.cmp regA) buffer
  | .alu .and (.constant mask) => putWithConstant mask (.data .and regA regA) buffer
  | .move .a (.constant value) => putConstant regA value buffer
  | .loadField .a (some offset) => put (.load .ldr regA regContext offset.toNat) buffer
  | .loadLinear size (some offset) =>
    if offset.toNat ≥ 0x100 then general ()
    else
      put (.load .ldr spare regContext 0) <| put (.load (loadOf size) regA spare offset.toNat) <|
        pushWords .little Instruction.encode buffer (swapBytes size)
  | _ => general ()

/-- Writes a conditional branch. -/
def pushBranch (buffer : ByteArray) (condition : Jit.Condition) (outcome : Bool) (offset : Nat) :
    ByteArray :=
  put (.b false offset) buffer (conditionFor condition outcome)

/-- Writes a probe, with no list if its offset is a small constant. -/
def pushProbe (buffer : ByteArray) (size : Bpf.Size) (offset : Option UInt32) (ticket : UInt32) :
    ByteArray :=
  match offset.filter (·.toNat + size.bytes < 0x100) with
  | some offset =>
    put (.moveHalf false regT offset.toNat) <| put (.move false regA (small ticket.toNat)) <|
      put (.load .ldr spare regContext 4) <|
        put (.cmp spare (small (offset.toNat + size.bytes))) buffer
  | none => pushWords .little Instruction.encode buffer (probe size offset ticket)

/-- How many instructions a packet load's probe and access have. -/
def loadCounts (size : Bpf.Size) (offset : Option UInt32) : Nat × Nat :=
  let access := if size = .byte then 2 else 3
  match offset with
  | none => (5, access)
  | some offset => (if offset.toNat + size.bytes < 0x100 then 4 else 6,
      if size = .half ∧ offset.toNat ≥ 0x100 then 4 else access)

/-- The emitters, for a processor that `divides` or not. -/
@[inline] abbrev emitters (divides : Bool) : Jit.Fixed.Emitters Instruction where
  order := .little
  encode := Instruction.encode
  prologue frame := mov regContext (plain 0) :: adjust .sub frame
  epilogue := adjust .add
  ret := always (.bx lr)
  barrier := [0xf57ff04f, 0xf57ff06f] -- dsb sy; isb
  operation := operation divides
  branch offset := always (.b false offset)
  branchIf condition outcome offset := ⟨.b false offset, conditionFor condition outcome⟩
  branchRange _ := 0x7ffff8
  branchAndLink offset := always (.b true offset)
  beforeCall := beforeCall
  afterCall := afterCall
  callSteps := 18
  probe := probe
  probeSteps := 6
  recognise ticket := always (.cmp regT (small ticket.toNat))
  loadMasked := loadHalves regT
  unmask key := loadHalves spare key ++ [always (.data .eor regT regT (plain spare))]
  near := 0x1ffffd8
  pushOperation := pushOperation divides
  pushBranch := pushBranch
  pushProbe := pushProbe
  loadCounts size offset _ := loadCounts size offset
  pushOperation_eq buffer op := by
    fun_cases pushOperation
    case case1 | case2 => exact putWithConstant_eq ..
    case case3 => exact putConstant_eq ..
    case case6 =>
      rw [operation, loadAt, if_neg fun far => ‹¬_› far.2, ← List.cons_append, pushWords_append]
      rfl
    all_goals rfl
  pushProbe_eq _ size offset _ := by
    fun_cases pushProbe
    case case2 => rfl
    obtain ⟨rfl, low⟩ := Option.filter_eq_some_iff.1 ‹_›
    simp only [probe, of_decide_eq_true low]; rfl
  loadCounts_eq size offset _ := by
    cases offset <;> cases size <;>
      simp [loadCounts, probe, operation, loadAt, loadOf, swapBytes, apply_ite List.length] <;> grind

/-- ARMv7, as the JIT takes it. -/
abbrev target (divides : Bool) : Jit.Target :=
  ⟨(design divides).machine, (emitters divides).backend⟩

end Surety.Arm
