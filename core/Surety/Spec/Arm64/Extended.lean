module

public import Surety.Spec.Arm64
public import Surety.Spec.Arm64.Extended.Decode

/-!
How an arm64 processor runs the instructions that isolated eBPF is compiled to. An atomic operation
that is not aligned may fault on a processor. Here it takes place, which is the worse case.
-/

@[expose] public section

namespace Surety.Arm64

/-- The number of bits of this width. -/
abbrev Width.bits : Width → Nat
  | .w => 32
  | .x => 64

/-- The low `count` bits of a value, with the top one of them repeated above. -/
def signExtend (value : UInt64) (count : Nat) : UInt64 :=
  .ofBitVec ((value.toBitVec.setWidth count).signExtend 64)

/-- The result. -/
def Operation.apply {bits : Nat} (a b : BitVec bits) : Operation → BitVec bits
  | .udiv => a / b
  | .sdiv => a.sdiv b
  | .lslv => a <<< (b.toNat % bits)
  | .lsrv => a >>> (b.toNat % bits)
  | .asrv => a.sshiftRight (b.toNat % bits)

/-- Whether a conditional branch is taken. -/
def SignedCondition.holds (flags : Flags) : SignedCondition → Bool
  | .ge => flags.n == flags.v
  | .lt => flags.n != flags.v
  | .gt => flags.n == flags.v && !flags.z
  | .le => flags.n != flags.v || flags.z

/-- What replaces `old` in memory. -/
def AtomicOp.apply (old operand : UInt64) : AtomicOp → UInt64
  | .ldadd => old + operand
  | .ldclr => old &&& ~~~operand
  | .ldeor => old ^^^ operand
  | .ldset => old ||| operand
  | .swp => operand

/-- Replaces the `count` bytes at `address`, and leaves the old ones in register `t`. -/
def State.exchange (state : State) (t : Register) (address : UInt64) (count : Nat)
    (new : UInt64 → UInt64) : Option State := do
  let old ← state.memory.load address count
  let memory ← state.memory.store address (new old) count
  some { state.set t old with memory }

namespace Extended

/-- Runs an instruction, in a state whose `pc` has already passed it. -/
def execute (state : State) : Extended → Option State
  | .basic instruction => Arm64.execute state instruction
  | .moveWide op d imm part =>
    let shift : UInt64 := .ofNat (16 * part)
    let placed := UInt64.ofNat imm <<< shift
    state.set d <| match op with
      | .movn => ~~~placed
      | .movz => placed
      | .movk => state.get d &&& ~~~(0xffff <<< shift) ||| placed
  | .addLowHalf d n m => state.setOrSp d (state.registers n + (state.get32 m).toUInt64)
  | .bitfield width signed d n immr imms =>
    -- Keeps the bits up to `imms`, and moves them as a rotation to the right by `immr` would.
    let dropped := 63 - imms
    let raised := (state.get n).toBitVec <<< dropped
    let lowered (count : Nat) := if signed then raised.sshiftRight count else raised >>> count
    state.set d <| width.truncate <| .ofBitVec <|
      if immr ≤ imms then lowered (dropped + immr) else lowered dropped <<< (width.bits - immr)
  | .binary width op d n m =>
    let operand (r : Register) := (state.get r).toBitVec.setWidth width.bits
    state.set d (.ofBitVec ((op.apply (operand n) (operand m)).setWidth 64))
  | .multiply subtracts d n m a =>
    let product := state.get n * state.get m
    state.set d (if subtracts then state.get a - product else state.get a + product)
  | .rev d n =>
    let byte (index : Nat) := state.get n >>> .ofNat (8 * index) &&& 0xff
    state.set d ((List.range 8).foldl (fun value index => value <<< 8 ||| byte index) 0)
  | .csel d n m condition => state.set d (state.get (if condition.holds state.flags then n else m))
  | .access direction _ scale t n offset => do
    let (address, count) := ((← state.base n) + .ofInt offset, 2 ^ scale.val)
    match direction with
    | .store => state.transfer t address count .store
    | .load => state.transfer t address count .load
    | .loadSigned => state.set t (signExtend (← state.memory.load address count) (8 * count))
  | .atomic width op _ s t n => do
    state.exchange t (← state.base n) (width.bits / 8) (op.apply · (state.get s))
  | .casal width s t n => do
    state.exchange s (← state.base n) (width.bits / 8) fun old =>
      if old = width.truncate (state.get s) then state.get t else old
  | .bSigned condition offset => if condition.holds state.flags then state.branch offset else state
  | .testZero zero t offset => if (state.get t == 0) = zero then state.branch offset else state
  | .blr n => some { state.set 30 state.pc with pc := state.get n, expectsLandingPad := true }
  | .ret n => some { state with pc := state.get n }
  | .udf _ => none

/-- Whether an indirect call may arrive at the instruction. -/
def isLandingPad : Extended → Bool
  | .basic instruction => instruction.isLandingPad
  | _ => false

/-- The instruction that runs next, if it is one of these. -/
def next (state : State) : Option Extended := decode (state.memory.fetch state.pc 4)

/-- Fetches, decodes and runs one instruction. -/
def step (state : State) : Option State := do
  let instruction ← next state
  if state.pc % 4 ≠ 0 then none
  else if state.expectsLandingPad && !instruction.isLandingPad then none
  else execute { state with pc := state.pc + 4, expectsLandingPad := false } instruction

end Extended

end Surety.Arm64
