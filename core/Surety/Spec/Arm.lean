module

public import Surety.Spec.Arm.Decode
public import Surety.Spec.Risc

/-!
How a little-endian ARMv7 processor runs the instructions that the JIT emits, and its calling
convention. `none` is a fault: an unknown encoding, an access that was not granted, a `pc` that is
not a multiple of four, or a condition on a flag that is not known.

An odd `pc` stands for Thumb state, as an odd return address does. So the caller may be Thumb code.
-/

@[expose] public section

namespace Surety.Arm

/-- The flags that these instructions read. -/
structure Flags where
  /-- Negative. -/ n : Bool
  /-- Zero. -/ z : Bool
  /-- Carry, which after `cmp` means that nothing was borrowed. This model does not follow it
  through `tst`. -/
  c : Option Bool

/-- The machine. Register 13 is `sp`, and 14 is `lr`. -/
abbrev State := Risc.State Flags

/-- Whether the condition holds. -/
def Condition.holds (flags : Flags) : Condition → Option Bool
  | .eq => flags.z
  | .ne => !flags.z
  | .hs => flags.c
  | .lo => flags.c.map not
  | .mi => flags.n
  | .pl => !flags.n
  | .hi => flags.c.map (· && !flags.z)
  | .ls => flags.c.map (!· || flags.z)
  | .al => true

/-- Shifts by less than 32. -/
def Shift.apply (value count : UInt32) : Shift → UInt32
  | .lsl => value <<< count
  | .lsr => value >>> count

/-- The value of an immediate. Lean shifts modulo 32. -/
def rotated (byte rotation : Nat) : UInt32 :=
  .ofNat byte >>> .ofNat (2 * rotation) ||| .ofNat byte <<< .ofNat (32 - 2 * rotation)

/-- The value of an operand. -/
def Operand.value (registers : Nat → UInt32) : Operand → UInt32
  | .immediate byte rotation => rotated byte rotation
  | .shifted m shift amount => shift.apply (registers m) (.ofNat amount)
  | .shiftedBy m shift s =>
    let count := registers s % 0x100
    if count < 32 then shift.apply (registers m) count else 0

/-- The result. -/
def DataOp.apply (a b : UInt32) : DataOp → UInt32
  | .and => a &&& b
  | .eor => a ^^^ b
  | .sub => a - b
  | .rsb => b - a
  | .add => a + b
  | .orr => a ||| b

/-- How many bytes it reads. -/
def Load.bytes : Load → Nat
  | .ldrb => 1
  | .ldrh => 2
  | .ldr => 4

/-- The flags for a result. -/
def flagsOf (result : UInt32) (carry : Option Bool) : Flags :=
  ⟨result ≥ 0x80000000, result == 0, carry⟩

/-- Does an operation, in a state whose `pc` has already passed it. -/
def perform (state : State) (operation : Operation) : Option State :=
  let r := state.registers
  match operation with
  | .data op d n operand => state.set d (op.apply (r n) (operand.value r))
  | .move inverted d operand =>
    state.set d (if inverted then ~~~operand.value r else operand.value r)
  | .cmp n operand =>
    some { state with flags := flagsOf (r n - operand.value r) (decide (r n ≥ operand.value r)) }
  | .tst n operand => some { state with flags := flagsOf (r n &&& operand.value r) none }
  | .moveHalf top d imm =>
    state.set d (if top then .ofNat imm * 0x10000 + r d % 0x10000 else .ofNat imm)
  | .mul d n m => state.set d (r n * r m)
  | .mls d n m a => state.set d (r a - r n * r m)
  -- Lean, like an A-profile processor, divides by zero to zero.
  | .udiv d n m => state.set d (r n / r m)
  | .rev d m =>
    let byte := byteOf (r m)
    state.set d (littleEndian (byte 3) (byte 2) (byte 1) (byte 0))
  | .rev16 d m =>
    let byte := byteOf (r m)
    state.set d (littleEndian (byte 1) (byte 0) (byte 3) (byte 2))
  | .load size t n offset => state.load .little t (r n + .ofNat offset) size.bytes
  | .loadIndexed size t n m => state.load .little t (r n + r m) size.bytes
  | .str t n offset => state.store .little (r n + .ofNat offset) (r t)
  | .b links offset => (if links then state.set 14 state.pc else state).branch offset
  | .bx m => some { state with pc := r m }

/-- Runs an instruction. -/
def execute (state : State) (instruction : Instruction) : Option State :=
  (instruction.condition.holds state.flags).bind fun holds =>
    if holds then perform state instruction.operation else state

/-- ARMv7, with or without `udiv`, and the calling convention of AAPCS, which Linux's kernel shares.
Some platforms reserve `r9`. -/
abbrev design (divides : Bool) : Risc.Design where
  Flags := Flags
  Instruction := Instruction
  order := .little
  decode := decode divides
  execute := execute
  sp := 13
  link := 14
  returnsTo := id
  arguments := [0, 1, 2, 3]
  wideResult := (1, 0)
  preserved := [4, 5, 6, 7, 8, 9, 10, 11]
  reserved := 9
  lent := 4
  overhead := 0
  stackAlignment := 4
  jump displacement := 0xea000000 + bits (displacement - 8).toNat 25 2
  reaches displacement := displacement % 4 == 0 && displacement - 8 + 0x2000000 < 0x4000000

end Surety.Arm
