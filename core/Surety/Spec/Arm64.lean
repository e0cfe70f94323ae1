module

public import Surety.Spec.Arm64.Decode
public import Surety.Spec.Call
public import Surety.Spec.Machine

/-!
How an arm64 processor runs the instructions that the JIT emits, and its calling convention. `none`
is a fault: an unknown encoding, an access that was not granted, a misaligned `sp` or `pc`, a
missing landing pad, or a return address that fails authentication.
-/

@[expose] public section

namespace Surety.Arm64

/-- The condition flags. -/
structure Flags where
  /-- Negative. -/ n : Bool
  /-- Zero. -/ z : Bool
  /-- Carry, which after a subtraction means that nothing was borrowed. -/ c : Bool
  /-- Signed overflow. -/ v : Bool

/-- Pointer authentication with the key for return addresses. No instruction here changes it. -/
structure Key where
  /-- Puts a signature, made with a secret key, into the spare bits of an address. This and `strip`
  are arbitrary functions; without pointer authentication, both leave the address as it is. -/
  sign : (address modifier : UInt64) → UInt64
  /-- Takes a signature out. -/
  strip : UInt64 → UInt64

/-- The machine. -/
structure State where
  /-- `x0` to `x30`, then `sp`. -/
  registers : Register → UInt64
  /-- The address of the next instruction. -/
  pc : UInt64
  /-- The condition flags. -/
  flags : Flags
  /-- Whether an indirect call has just arrived in a page that BTI guards. -/
  expectsLandingPad : Bool
  /-- Memory, and the rights to it. -/
  memory : Memory
  /-- Pointer authentication. -/
  key : Key

/-- The number of values of this width. -/
def Width.size : Width → Nat
  | .w => 2 ^ 32
  | .x => 2 ^ 64

/-- Keeps the bits of this width. -/
def Width.truncate (value : UInt64) : Width → UInt64
  | .w => value.toUInt32.toUInt64
  | .x => value

/-- Whether a value of this width has its top bit set. -/
def Width.isNegative (width : Width) (value : UInt64) : Bool := value.toNat ≥ width.size / 2

namespace State

/-- The stack pointer. -/
abbrev sp (state : State) : UInt64 := state.registers 31

/-- Reads a register where 31 is zero. -/
def get (state : State) (r : Register) : UInt64 := if r = 31 then 0 else state.registers r

/-- Writes a register where 31 is `sp`. -/
def setOrSp (state : State) (r : Register) (value : UInt64) : State :=
  { state with registers := fun other => if other = r then value else state.registers other }

/-- Writes a register where 31 discards. -/
def set (state : State) (r : Register) (value : UInt64) : State :=
  if r = 31 then state else state.setOrSp r value

/-- Reads the low half of a register. -/
def get32 (state : State) (r : Register) : UInt32 := (state.get r).toUInt32

/-- Writes the low half of a register, and clears the upper. -/
def set32 (state : State) (r : Register) (value : UInt32) : State := state.set r value.toUInt64

/-- Writes the result of an addition or of a bitwise operation, and its flags if it has any.
Register 31 is `sp` only for one that has an immediate and no flags. -/
def setResult (state : State) (immediate : Bool) (d : Register) : UInt64 × Option Flags → State
  | (value, some flags) => { state.set d value with flags }
  | (value, none) => if immediate then state.setOrSp d value else state.set d value

/-- Reads the base of an address. As a base, `sp` must be a multiple of 16. -/
def base (state : State) (n : Register) : Option UInt64 :=
  if n = 31 ∧ state.sp % 16 ≠ 0 then none else some (state.registers n)

/-- Moves `count` bytes between a register and memory. -/
def transfer (state : State) (t : Register) (address : UInt64) (count : Nat) :
    Transfer → Option State
  | .load => (state.memory.load address count).map (state.set t)
  | .store => (state.memory.store address (state.get t) count).map ({ state with memory := · })

/-- Goes to the instruction `offset` away from the one just fetched, which `pc` has passed. -/
def branch (state : State) (offset : Int) : State :=
  { state with pc := state.pc + .ofInt (4 * (offset - 1)) }

end State

/-- The sum or difference, and the flags if the operation sets them. -/
def AddOp.apply (op : AddOp) (width : Width) (a b : UInt64) : UInt64 × Option Flags :=
  let (a, b) := (width.truncate a, width.truncate b)
  let (sum, difference) := (width.truncate (a + b), width.truncate (a - b))
  let negative := width.isNegative
  match op with
  | .add => (sum, none)
  | .sub => (difference, none)
  | .adds => (sum, some {
      n := negative sum, z := sum == 0, c := a.toNat + b.toNat ≥ width.size
      v := negative a == negative b && negative sum != negative a })
  | .subs => (difference, some {
      n := negative difference, z := difference == 0, c := a ≥ b
      v := negative a != negative b && negative difference != negative a })

/-- The bitwise result, and the flags if the operation sets them. -/
def LogicOp.apply (op : LogicOp) (width : Width) (a b : UInt64) : UInt64 × Option Flags :=
  match op with
  | .and => (width.truncate (a &&& b), none)
  | .orr => (width.truncate (a ||| b), none)
  | .eor => (width.truncate (a ^^^ b), none)
  | .ands =>
    let common := width.truncate (a &&& b)
    (common, some { n := width.isNegative common, z := common == 0, c := false, v := false })

/-- The result. Lean, like the processor, shifts modulo 32 and divides by zero to zero. -/
def BinaryOp.apply (a b : UInt32) : BinaryOp → UInt32
  | .udiv => a / b
  | .lslv => a <<< b
  | .lsrv => a >>> b

/-- Whether a conditional branch is taken. -/
def Condition.holds (flags : Flags) : Condition → Bool
  | .eq => flags.z
  | .ne => !flags.z
  | .hs => flags.c
  | .lo => !flags.c
  | .hi => flags.c && !flags.z
  | .ls => !flags.c || flags.z

/-- Runs an instruction, in a state whose `pc` has already passed it. -/
def execute (state : State) : Instruction → Option State
  | .moveWide op d imm high =>
    let placed : UInt32 := if high then .ofNat imm * 0x10000 else .ofNat imm
    let kept := if high then state.get32 d % 0x10000 else state.get32 d / 0x10000 * 0x10000
    state.set32 d <| match op with
      | .movn => ~~~placed
      | .movz => placed
      | .movk => placed + kept
  | .addImmediate width op d n imm shifted =>
    let operand : UInt64 := .ofNat (if shifted then imm * 0x1000 else imm)
    state.setResult true d (op.apply width (state.registers n) operand)
  | .addRegister width op d n m =>
    state.setResult false d (op.apply width (state.get n) (state.get m))
  | .logicImmediate op d n immr imms => do
    state.setResult true d (op.apply .w (state.get n) (← bitmask immr imms).toUInt64)
  | .logicRegister width op d n m =>
    state.setResult false d (op.apply width (state.get n) (state.get m))
  | .ubfm d n immr imms =>
    -- Drops the bits above `imms`, and moves what is left as a rotation by `immr` would.
    let dropped := 31 - UInt32.ofNat imms
    state.set32 d (state.get32 n <<< dropped >>> (dropped + UInt32.ofNat immr))
  | .ccmp n imm => state.setResult false 31 <|
    if state.flags.z then (0, some { n := false, z := true, c := false, v := false })
    else AddOp.subs.apply .w (state.get n) (.ofNat imm)
  | .binary op d n m => state.set32 d (op.apply (state.get32 n) (state.get32 m))
  | .madd d n m a => state.set32 d (state.get32 a + state.get32 n * state.get32 m)
  | .msub d n m a => state.set32 d (state.get32 a - state.get32 n * state.get32 m)
  | .rev d n =>
    let byte := byteOf (state.get32 n)
    state.set32 d (littleEndian (byte 3) (byte 2) (byte 1) (byte 0))
  | .rev16 d n =>
    let byte := byteOf (state.get32 n)
    state.set32 d (littleEndian (byte 1) (byte 0) (byte 3) (byte 2))
  | .access transfer scale t n index => do
    state.transfer t ((← state.base n) + .ofNat (index * 2 ^ scale.val)) (2 ^ scale.val) transfer
  | .loadIndexed scale t n m => do
    state.transfer t ((← state.base n) + (state.get32 m).toUInt64) (2 ^ scale.val) .load
  | .loadUnscaled scale t n offset => do
    state.transfer t ((← state.base n) + .ofNat offset) (2 ^ scale.val) .load
  | .stp t₁ t₂ index => do
    let sp := (← state.base 31) + .ofInt (index * 8)
    let state ← state.transfer t₁ sp 8 .store
    (← state.transfer t₂ (sp + 8) 8 .store).setOrSp 31 sp
  | .ldp t₁ t₂ index => do
    let sp ← state.base 31
    let state ← state.transfer t₁ sp 8 .load
    (← state.transfer t₂ (sp + 8) 8 .load).setOrSp 31 (sp + .ofInt (index * 8))
  | .b offset => state.branch offset
  | .bCond condition offset => if condition.holds state.flags then state.branch offset else state
  | .testSign set t offset =>
    if Width.x.isNegative (state.get t) = set then state.branch offset else state
  | .bl offset => (state.set 30 state.pc).branch offset
  | .ret => some { state with pc := state.get 30 }
  | .bti => state
  | .paciasp => state.set 30 (state.key.sign (state.get 30) state.sp)
  | .autiasp =>
    -- Some processors spoil a forged address in place of trapping; either way it is of no use.
    let address := state.key.strip (state.get 30)
    if state.key.sign address state.sp = state.get 30 then state.set 30 address else none

/-- Whether an indirect call may arrive at the instruction. -/
def Instruction.isLandingPad : Instruction → Bool
  | .bti | .paciasp => true
  | _ => false

/-- Fetches, decodes and runs one instruction. -/
def step (state : State) : Option State := do
  let instruction ← decode (state.memory.fetch state.pc 4)
  if state.pc % 4 ≠ 0 then none
  else if state.expectsLandingPad && !instruction.isLandingPad then none
  else execute { state with pc := state.pc + 4, expectsLandingPad := false } instruction

/-- arm64 with the calling convention of AAPCS64. Linux keeps its shadow call stack in `x18`. -/
abbrev machine : Machine where
  State := State
  wordSize := .bits64
  byteOrder := .little
  step := step
  pc := State.pc
  sp := State.sp
  memory := State.memory
  argument state index := state.registers (index.castLE (by decide))
  result state := state.registers 0
  returnAddress state := state.registers 30
  popped := 0
  Saved := List UInt64 × Key
  calleeSaved state := ([19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29].map state.registers, state.key)
  reserved state := state.registers 18
  stackAlignment := 16
  codeAlignment := 4
  landingPad := [0x5f, 0x24, 0x03, 0xd5]
  expectsLandingPad := State.expectsLandingPad
  -- The return address has nothing in the bits that a signature takes.
  wellFormed state :=
    ∀ modifier, state.key.strip (state.key.sign (state.registers 30) modifier) = state.registers 30
  jump displacement := bytesOf (0x14000000 + bits displacement.toNat 27 2) 4
  jumpSize := 4
  reaches displacement := displacement % 4 == 0 && displacement + 0x8000000 < 0x10000000

end Surety.Arm64
