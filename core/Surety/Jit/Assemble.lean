module

public import Surety.Jit.Blind

/-! Turns a filter's blocks into a whole function. -/

@[expose] public section

namespace Surety.Jit

open Native

/-- An architecture. -/
structure Target where
  /-- Its specification. -/
  machine : Machine
  /-- Its emitters. -/
  backend : Backend

/-- Conventions that the code is to follow. -/
structure Options where
  /-- Start with a landing pad. -/
  landingPad : Bool := false
  /-- Jump to a thunk in place of returning. -/
  returnThunk : Bool := false
  /-- Follow each return with a trap, against straight-line speculation. -/
  trapAfterReturn : Bool := false
  /-- Blind constants, with keys from this seed. -/
  blinding : Option UInt64 := none

/-- What the JIT makes. Offsets count from the start of the code. -/
structure Output where
  /-- The code. -/
  code : Code
  /-- The length of each block's code, from the last, which ends at `exit`. -/
  sizes : Array Nat
  /-- The length of each block's slow path, from the last, which starts the code's tail. -/
  slowSizes : Array Nat
  /-- Where the shared exit starts, after the last block. -/
  exit : Nat

/-- The symbols that the code jumps to. The thunk is first, so that the exit falls into it. -/
def links (thunk onPackets : Bool) : List Symbol :=
  (if thunk then [.returnThunk] else []) ++ if onPackets then [.callback] else []

/-- A function with holes for its blinded constants. -/
structure Template where
  /-- Its blocks, laid out. -/
  blocks : Blocks
  /-- The hot position of its exit. -/
  exit : Nat

/-- The exit's code. -/
def exitCode (backend : Backend) (thunk trap : Bool) (cells : Nat) : List UInt8 :=
  backend.epilogue (frameSize cells) ++ if thunk then [] else backend.ret trap

/-- The code in front of the first block. -/
def entryCode (target : Target) (pad : Bool) (cells : Nat) : List UInt8 :=
  (if pad then target.machine.landingPad else []) ++ target.backend.prologue (frameSize cells)

/-- How to lay out a function whose exit is `exit`, followed by so many bytes of jumps. -/
def Target.plan (target : Target) (thunk : Bool) (exit : List UInt8) (jumps : Nat) : Plan where
  backend := target.backend
  secretSize := (target.backend.loadMasked 0 ++ target.backend.unmask 0).length
  exit := jumps + exit.length
  inlineExit := if thunk ∨ exit.length > 16 then none else some exit
  callback := target.machine.jumpSize

/-- Lays out a function. Neither the blinded constants nor the seed are among the arguments. -/
def template (target : Target) (pad thunk trap : Bool) (blocks : List Block) (cells : Nat)
    (onPackets : Bool) : Template :=
  let jumps := target.machine.jumpSize * (links thunk onPackets).length
  let exit := exitCode target.backend thunk trap cells
  let plan := target.plan thunk exit jumps
  let blocks := layOut plan (.push exit { size := jumps, entry := jumps }) blocks
  let layout := (blocks.layout.land plan).push (entryCode target pad cells)
  { blocks := { blocks with layout }, exit := plan.exit }

/-- Compiles a filter. -/
def assemble (target : Target) (options : Options) (filter : Filter) : Output :=
  let { blocks := { layout, sizes, slowSizes, .. }, exit } :=
    template target options.landingPad options.returnThunk options.trapAfterReturn filter.blocks
      filter.cells filter.onPackets
  { code := {
      head := layout.fill target.backend filter.secret (options.blinding.getD 0)
      links := links options.returnThunk filter.onPackets
      tail := layout.cold
      stack := stackSize target.machine filter.cells filter.onPackets
      padded := options.landingPad }
    sizes, slowSizes
    exit := layout.size - exit }

end Surety.Jit
