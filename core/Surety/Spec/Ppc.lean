module

public import Surety.Spec.Ppc.Decode
public import Surety.Spec.Risc

/-!
How a 32-bit, big-endian PowerPC runs the instructions that the JIT emits, and its calling
convention. `none` is a fault: an unknown encoding, an access that was not granted, or a division by
zero, whose result the architecture leaves undefined.

None of these instructions changes `ctr`, `xer`, or a field of `cr` other than the first.
-/

@[expose] public section

namespace Surety.Ppc

/-- The bits of `cr0`. -/
abbrev Flags := Bit → Bool

/-- The machine. Register 1 is the stack pointer. -/
abbrev State := Risc.State Flags

/-- The link register, which is kept after the general ones. -/
abbrev lr : Nat := 32

/-- Sign-extends an immediate. -/
def extend16 (imm : Nat) : UInt32 := if imm < 0x8000 then .ofNat imm else .ofNat imm - 0x10000

/-- Reads the base of a sum or an address, where register 0 stands for the number 0. -/
def base (registers : Nat → UInt32) (a : Nat) : UInt32 := if a = 0 then 0 else registers a

/-- The result. -/
def ArithmeticOp.apply (a b : UInt32) : ArithmeticOp → Option UInt32
  | .add => a + b
  | .subf => b - a
  | .mullw => a * b
  | .divwu => if b = 0 then none else a / b

/-- The result. -/
def LogicOp.apply (a b : UInt32) : LogicOp → UInt32
  | .and => a &&& b
  | .or => a ||| b
  | .xor => a ^^^ b

/-- Shifts by less than 32. -/
def Shift.apply (value count : UInt32) : Shift → UInt32
  | .slw => value <<< count
  | .srw => value >>> count

/-- How many bytes it reads. -/
def Load.bytes : Load → Nat
  | .lbz => 1
  | .lhz => 2
  | .lwz => 4

/-- `cr0` after an unsigned comparison. -/
def comparison (a b : UInt32) : Flags
  | .lt => a < b
  | .gt => a > b
  | .eq => a == b

/-- `cr0` after a result is recorded, which compares it with zero as a signed number. -/
def recorded (result : UInt32) : Flags
  | .lt => result ≥ 0x80000000
  | .gt => result < 0x80000000 && result != 0
  | .eq => result == 0

/-- Writes a result, and perhaps records it. -/
def write (state : State) (records : Bool) (target : Nat) (result : UInt32) : State :=
  { state.set target result with flags := if records then recorded result else state.flags }

/-- Runs an instruction, in a state whose `pc` has already passed it. -/
def execute (state : State) (instruction : Instruction) : Option State :=
  let r := state.registers
  match instruction with
  | .addi shifted t a imm =>
    state.set t (base r a + if shifted then .ofNat imm * 0x10000 else extend16 imm)
  | .logicImmediate op a s imm => write state (op = .and) a (op.apply (r s) (.ofNat imm))
  | .arithmetic op t a b => (op.apply (r a) (r b)).map (state.set t)
  | .neg t a => state.set t (-r a)
  | .logic op records a s b => write state records a (op.apply (r s) (r b))
  | .shift op a s b => state.set a (if r b % 64 < 32 then op.apply (r s) (r b % 64) else 0)
  | .shiftImmediate op a s count => state.set a (op.apply (r s) (.ofNat count))
  | .cmplw a b => some { state with flags := comparison (r a) (r b) }
  | .cmplwi a imm => some { state with flags := comparison (r a) (.ofNat imm) }
  | .load size t a imm => state.load .big t (base r a + extend16 imm) size.bytes
  | .loadIndexed size t a b => state.load .big t (base r a + r b) size.bytes
  | .stw updates s a imm =>
    let address := base r a + extend16 imm
    (if updates then state.set a address else state).store .big address (r s)
  | .mflr => state.set 0 (r lr)
  | .mtlr => state.set lr (r 0)
  | .b links offset => (if links then state.set lr state.pc else state).branch offset
  | .bc bit value offset => if state.flags bit = value then state.branch offset else state
  | .blr => some { state with pc := r lr / 4 * 4 }

/-- PowerPC with the calling convention of System V, which Linux's kernel shares. That keeps the
current task in `r2`. Every frame starts with the address of the one before, and then a word where a
callee may save its return address. -/
abbrev design : Risc.Design where
  Flags := Flags
  Instruction := Instruction
  order := .big
  decode := decode
  execute := execute
  sp := 1
  link := lr
  returnsTo address := address / 4 * 4
  arguments := [3, 4, 5, 6, 7]
  wideResult := (3, 4)
  preserved := 2 :: List.range' 13 19
  reserved := 2
  lent := 8
  overhead := 16
  stackAlignment := 16
  jump displacement := 0x48000000 + 4 * bits displacement.toNat 25 2
  reaches displacement := displacement % 4 == 0 && displacement + 0x2000000 < 0x4000000

end Surety.Ppc
