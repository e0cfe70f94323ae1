module

public import Surety.Spec.Machine
public import Surety.Spec.X86.Decode

/-!
How an x86 processor runs the instructions that the JIT emits, in 64-bit mode or in 32-bit mode with
flat segments, and its calling conventions. `word` is the mode. `none` is a fault: an unknown
encoding, an access that was not granted, a division trap, `int3`, a missing landing pad, or a jump
on a flag that is not known.
-/

@[expose] public section

namespace Surety.X86

/-- The flags that these instructions read. `none` is a value that the manual leaves undefined, or
that this model does not follow. -/
structure Flags where
  /-- CF. -/ carry : Option Bool := none
  /-- ZF. -/ zero : Option Bool := none
  /-- SF. -/ sign : Option Bool := none

/-- The machine. -/
structure State where
  /-- The general registers. -/
  registers : Register → UInt64
  /-- The address of the next instruction. -/
  pc : UInt64
  /-- The flags. -/
  flags : Flags
  /-- Memory, and the rights to it. -/
  memory : Memory
  /-- Whether indirect branch tracking is waiting for `endbr`. -/
  expectsLandingPad : Bool := false

/-- The width in bytes. -/
def Width.bytes : Width → Nat
  | .dword => 4
  | .qword => 8

/-- Keeps the bits of this width. -/
def Width.truncate (value : UInt64) : Width → UInt64
  | .dword => value.toUInt32.toUInt64
  | .qword => value

/-- The top bit of this width. -/
def Width.signBit : Width → UInt64
  | .dword => 0x80000000
  | .qword => 0x8000000000000000

section

variable (word : WordSize)

namespace State

/-- Writes a whole register. -/
def set (state : State) (target : Register) (value : UInt64) : State :=
  { state with registers := fun other => if other = target then value else state.registers other }

/-- Reads the low half of a register. -/
def get32 (state : State) (source : Register) : UInt32 := (state.registers source).toUInt32

/-- Writes the low half of a register, clears the upper, and leaves the flags unknown. -/
def compute32 (state : State) (target : Register) (value : UInt32) : State :=
  { state.set target value.toUInt64 with flags := {} }

/-- The value of an address. -/
def address (state : State) (address : Address) : UInt64 :=
  word.wrap <|
    state.registers address.base + (address.index.map state.registers).getD 0 + address.displacement

/-- Reads an operand. -/
def read (state : State) (width : Width) : Operand → Option UInt64
  | .register source => some (width.truncate (state.registers source))
  | .memory address => state.memory.load (state.address word address) width.bytes
  | .immediate value => some (width.truncate value)

/-- Pushes a word. -/
def push (state : State) (value : UInt64) : Option State :=
  let sp := word.wrap (state.registers .rsp - .ofNat word.bytes)
  (state.memory.store sp value word.bytes).map fun memory => { state.set .rsp sp with memory }

/-- Pops a word. -/
def pop (state : State) : Option (UInt64 × State) :=
  let sp := word.wrap (state.registers .rsp)
  (state.memory.load sp word.bytes).map (·, state.set .rsp (word.wrap (sp + .ofNat word.bytes)))

/-- Goes so many bytes further. -/
def skip (state : State) (offset : UInt64) : State :=
  { state with pc := word.wrap (state.pc + offset) }

end State

/-- The result and the carry, for operands that fit the width. -/
def BinaryOp.apply (width : Width) (a b : UInt64) : BinaryOp → UInt64 × Bool
  | .add => (width.truncate (a + b), width.truncate (a + b) < a)
  | .sub | .cmp => (width.truncate (a - b), a < b)
  | .and | .test => (a &&& b, false)
  | .or => (a ||| b, false)
  | .xor => (a ^^^ b, false)

/-- Whether the condition holds. -/
def Condition.holds (flags : Flags) : Condition → Option Bool
  | .b => flags.carry
  | .e => flags.zero
  | .be => flags.carry.bind fun carry => flags.zero.map (carry || ·)
  | .s => flags.sign

/-- Runs an instruction, in a state whose `pc` has already passed it. -/
def execute (state : State) : Instruction → Option State
  | .mov width target source => (state.read word width source).map (state.set target)
  | .store target source =>
    (state.memory.store (state.address word target) (state.registers source) 4).map
      ({ state with memory := · })
  | .movAl value => state.set .rax (state.registers .rax / 0x100 * 0x100 + value.toUInt64)
  | .movDl value => state.set .rdx (state.registers .rdx / 0x100 * 0x100 + value.toUInt64)
  | .movzx count target source =>
    (state.memory.load (state.address word source) count).map (state.set target)
  | .lea width target source => state.set target (width.truncate (state.address word source))
  | .binary op width target source => do
    let (value, carry) :=
      op.apply width (← state.read word width target) (← state.read word width source)
    let flags : Flags := ⟨carry, value == 0, decide (value ≥ width.signBit)⟩
    match op, target with
    | .cmp, _ | .test, _ => some { state with flags }
    | _, .register target => some { state.set target value with flags }
    | _, _ => none
  | .testAl mask =>
    let value := (state.registers .rax).toUInt8 &&& mask
    some { state with flags := ⟨false, value == 0, decide (value ≥ 0x80)⟩ }
  | .imul target left right => do
    let (left, right) := (← state.read word .dword left, ← state.read word .dword right)
    state.compute32 target (left.toUInt32 * right.toUInt32)
  | .div source =>
    let dividend := 2 ^ 32 * (state.get32 .rdx).toNat + (state.get32 .rax).toNat
    let divisor := (state.get32 source).toNat
    if divisor = 0 ∨ dividend / divisor ≥ 2 ^ 32 then none
    else
      (state.compute32 .rax (.ofNat (dividend / divisor))).compute32 .rdx
        (.ofNat (dividend % divisor))
  | .neg target => state.compute32 target (-state.get32 target)
  | .shift op target count =>
    -- Lean, like the processor, shifts modulo 32.
    let count := (count.map (·.toUInt32)).getD (state.get32 .rcx)
    state.compute32 target <| match op with
      | .shl => state.get32 target <<< count
      | .shr => state.get32 target >>> count
  | .bswapEax =>
    let byte := byteOf (state.get32 .rax)
    state.set .rax (littleEndian (byte 3) (byte 2) (byte 1) (byte 0)).toUInt64
  | .swapAx =>
    let (rax, byte) := (state.registers .rax, byteOf (state.get32 .rax))
    let swapped := (littleEndian (byte 1) (byte 0) 0 0).toUInt64
    some { state.set .rax (rax / 0x10000 * 0x10000 + swapped) with flags := {} }
  | .push source => state.push word (state.registers source)
  | .pop target => (state.pop word).map fun (value, state) => state.set target value
  | .jmp offset => state.skip word offset
  | .jcc condition negated offset => (condition.holds state.flags).map fun holds =>
    if holds != negated then state.skip word offset else state
  | .call offset => (state.push word state.pc).map (·.skip word offset)
  | .ret => (state.pop word).map fun (pc, state) => { state with pc }
  | .endbr => state
  | .int3 => none

/-- Fetches, decodes and runs one instruction. -/
def step (state : State) : Option State := do
  let (instruction, length) ← decode word (state.memory.fetch state.pc 15)
  if state.expectsLandingPad ∧ instruction ≠ .endbr then none
  else execute word { state.skip word (.ofNat length) with expectsLandingPad := false } instruction

end

/-- The calling conventions. -/
inductive Convention
  /-- System V's for x86-64, which Linux's kernel shares. -/ | amd64
  /-- System V's for i386, which puts every argument on the stack. -/ | cdecl
  /-- That of Linux's kernel on i386, which is built with `-mregparm=3`. -/ | regparm
  deriving DecidableEq

/-- The mode that a convention is for. -/
def Convention.word : Convention → WordSize
  | .amd64 => .bits64
  | .cdecl | .regparm => .bits32

/-- The registers that hold the first arguments. The others follow the return address. -/
def Convention.arguments : Convention → List Register
  | .amd64 => [.rdi, .rsi, .rdx, .rcx, .r8]
  | .cdecl => []
  | .regparm => [.rax, .rdx, .rcx]

/-- The registers that a function must restore. -/
def preserved : WordSize → List Register
  | .bits64 => [.rbx, .rbp, .r12, .r13, .r14, .r15]
  | .bits32 => [.rbx, .rbp, .rsi, .rdi]

/-- The word so many words above the stack pointer. -/
def State.stacked (state : State) (word : WordSize) (index : Nat) : Option UInt64 :=
  state.memory.load (state.registers .rsp + .ofNat (word.bytes * index)) word.bytes

/-- x86, with a calling convention. -/
abbrev machine (convention : Convention) : Machine where
  State := State
  wordSize := convention.word
  byteOrder := .little
  step := step convention.word
  pc := State.pc
  sp state := state.registers .rsp
  memory := State.memory
  argument state index := convention.word.wrap <|
    match convention.arguments[index.val]? with
    | some register => state.registers register
    | none => (state.stacked convention.word (index + 1 - convention.arguments.length)).getD 0
  result state := state.registers .rax
  wideResult state := match convention.word with
    | .bits64 => state.registers .rax
    | .bits32 => joinHalves (state.get32 .rdx) (state.get32 .rax)
  returnAddress state := state.memory.load (state.registers .rsp) convention.word.bytes
  popped := .ofNat convention.word.bytes
  lent := .ofNat (convention.word.bytes * (5 - convention.arguments.length))
  overhead := if convention.word = .bits32 then 16 else 0
  calleeSaved state := (preserved convention.word).map (convention.word.wrap <| state.registers ·)
  reserved _ := 0
  stackAlignment := 1
  codeAlignment := 1
  landingPad := [0xf3, 0x0f, 0x1e, endbrByte convention.word]
  expectsLandingPad := State.expectsLandingPad
  -- A first argument on the stack can be read.
  wellFormed state := convention = .cdecl → (state.stacked .bits32 1).isSome
  jump displacement := 0xe9 :: [0, 1, 2, 3].map (byteOf (displacement - 5).toUInt32)
  jumpSize := 5
  reaches displacement := convention.word.wrap (extend32 (displacement - 5).toUInt32) ==
    convention.word.wrap (displacement - 5)

end Surety.X86
