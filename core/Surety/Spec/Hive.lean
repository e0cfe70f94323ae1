module

public import Surety.Spec.Arm64.Extended

/-!
What it means for the code of an isolated eBPF program to be confined, and all that the kernel may
do around it. `kernel/hive/src/arch/arm64/net/hive/run.h` is the kernel's side.

The kernel runs one function of the program at a time. To call another, the code calls a helper,
which enters the code again. So what holds from every entry holds of every function.
-/

@[expose] public section

namespace Surety.Hive

open Arm64

/-- A program's code, and the kernel's lists for it. -/
structure Program where
  /-- The instructions, of four bytes each. -/
  code : ByteArray
  /-- The instructions at which the kernel enters it. -/
  entries : List Nat
  /-- The run record starts with the shadow's address, and then those of this many helpers. -/
  helpers : Nat
  /-- How many bytes at the start of the run record are there for the code to read. -/
  fields : Nat

/-- The number of instructions. -/
def Program.size (program : Program) : Nat := program.code.size / 4

/-- The bytes of an instruction. -/
@[inline] def Program.bytes (program : Program) (index : Nat) : List UInt8 :=
  let byte (offset : Nat) := program.code[4 * index + offset]!
  [byte 0, byte 1, byte 2, byte 3]

/-- Holds the address of the run record. -/ abbrev runRegister : Register := 23
/-- Holds the start of the window. -/ abbrev windowRegister : Register := 24
/-- Holds an address in the window, near the function's stack. -/ abbrev frameRegister : Register := 26
/-- Holds the address of the exit. -/ abbrev exitRegister : Register := 27
/-- Holds the fuel. -/ abbrev fuelRegister : Register := 28

/-- The first four of those, the shadow call stack, the frame pointer and the stack pointer. -/
def reserved : List Register := [runRegister, windowRegister, frameRegister, exitRegister, 18, 29, 31]

/-- What is left to spend before the kernel looks at the clock. -/
def fuel (state : State) : Int := (state.registers fuelRegister).toBitVec.toInt

/-- The size of a window. -/
abbrev windowSize : Nat := 2 ^ 32

/-- How much of the unmapped guard at each end of a window an access can touch. -/
abbrev guardSize : Nat := 512

/-- Where the kernel has put everything for one invocation. -/
structure World extends Program where
  /-- The address of the code. -/ start : UInt64
  /-- The address of the run record. -/ run : UInt64
  /-- The start of the window. -/ window : UInt64
  /-- The start of its second mapping, for atomics. It may be the window itself. -/ shadow : UInt64
  /-- Where the function returns to. -/ exit : UInt64
  /-- The address of each listed helper. -/ helper : Nat → UInt64

namespace World

variable (world : World)

/-- The address of an instruction. -/
def address (index : Nat) : UInt64 := world.start + .ofNat (4 * index)

/-- One of the program's own instructions is at this address. -/
def IsOwn (address : UInt64) : Prop := ∃ index < world.size, address = world.address index

/-- A listed helper is at this address. -/
def IsHelper (address : UInt64) : Prop := ∃ index < world.helpers, address = world.helper index

/-- Whether a byte is in either mapping of the window, or in a guard. -/
def inWindow (address : UInt64) : Bool :=
  [world.window, world.shadow].any fun start =>
    (address - start + .ofNat guardSize).toNat < guardSize + windowSize + guardSize

/-- Whether a byte is in a listed field of the run record. -/
def inFields (address : UInt64) : Bool := (address - world.run).toNat < world.fields

/-- The state without the right to write anything but the window, or to read anything but that and
the listed fields. -/
def confine (state : State) : State :=
  { state with memory := { state.memory with
      readable address :=
        state.memory.readable address && (world.inWindow address || world.inFields address)
      writable address := state.memory.writable address && world.inWindow address } }

/-- The kernel has given different things different addresses. -/
structure IsSeparate : Prop where
  /-- The code is not in the window. -/
  code : ∀ offset < 4 * world.size, !world.inWindow (world.start + .ofNat offset)
  /-- Nor are the listed fields. -/
  fields : ∀ offset < world.fields, !world.inWindow (world.run + .ofNat offset)
  /-- No helper is in the code. -/
  helpers : ∀ address, world.IsHelper address → ¬world.IsOwn address
  /-- The exit is neither. -/
  exit : ¬world.IsOwn world.exit ∧ ¬world.IsHelper world.exit

/-- The code and the run record's addresses are in place. Any other byte may hold anything. -/
structure Intact (memory : Memory) : Prop where
  /-- The code is what was checked. -/
  code : ∀ index < world.size, memory.fetch (world.address index) 4 = world.bytes index
  /-- The first field leads to the shadow. -/
  shadow : memory.load world.run 8 = some world.shadow
  /-- The next ones lead to the helpers. -/
  helpers : ∀ index < world.helpers,
    memory.load (world.run + .ofNat (8 + 8 * index)) 8 = some (world.helper index)

/-- A state that the entry sets up. Any other register may hold anything. -/
structure Entered (state : State) : Prop where
  /-- It is at a listed entry. -/
  pc : ∃ entry ∈ world.entries, state.pc = world.address entry
  /-- With the run record, -/ run : state.registers runRegister = world.run
  /-- the window, -/ window : state.registers windowRegister = world.window
  /-- a frame in that, -/ frame : (state.registers frameRegister - world.window).toNat < windowSize
  /-- the exit -/ exit : state.registers exitRegister = world.exit
  /-- and no debt. -/ fuel : 0 ≤ fuel state
  /-- The memory is in order. -/ memory : world.Intact state.memory

/-- The kernel was entered in state `old`, and hands back `new`. Beyond this, it may have changed
any register or byte. -/
structure HandsBack (old new : State) : Prop where
  /-- The reserved registers are as they were. -/
  registers : ∀ r ∈ reserved, new.registers r = old.registers r
  /-- There is no debt. -/
  fuel : 0 ≤ fuel new
  /-- It has kept the memory in order. -/
  memory : world.Intact old.memory → world.Intact new.memory

end World

/-- Whether the kernel may go on past this instruction after an exception. After a trap it may add
fuel, and it makes an access that lies beyond the part of a packet which it copied. -/
def isResumable : Extended → Bool
  | .udf _ | .access .. | .basic (.loadUnscaled ..) => true
  | _ => false

namespace World

variable (world : World)

/-- From one of the program's instructions to the next. -/
inductive Next : State → State → Prop
  /-- The processor runs it. Other processors and interrupts may then change the memory. -/
  | instruction {old new : State} {memory : Memory} :
    Extended.step old = some new → world.IsOwn new.pc →
    (world.Intact new.memory → world.Intact memory) → Next old { new with memory }
  /-- It calls a helper, which returns with any results. -/
  | helper {old called new : State} :
    Extended.step old = some called → world.IsHelper called.pc →
    world.HandsBack called new → new.pc = called.registers 30 → Next old new
  /-- It raises an exception, and the kernel goes on past it. -/
  | exception {old new : State} :
    (Extended.next old).any isResumable → world.HandsBack old new → new.pc = old.pc + 4 →
    Next old new

/-- The states that the code can be in. -/
inductive Reaches : State → Prop
  /-- It starts at an entry. -/
  | entry {state : State} : world.Entered state → Reaches state
  /-- It goes on. -/
  | next {old new : State} : Reaches old → world.Next old new → Reaches new

/-- So many instructions lead from one state to another, with no fuel added on the way. -/
inductive Runs : Nat → State → State → Prop
  /-- None. -/
  | done {state : State} : Runs 0 state state
  /-- One more. -/
  | next {count : Nat} {first old new : State} :
    Runs count first old → world.Next old new → fuel new ≤ fuel old → Runs (count + 1) first new

end World

end Surety.Hive
