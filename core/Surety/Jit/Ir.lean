module

public import Surety.Jit.Op

/-!
The language that both front ends produce. A filter is a list of blocks, one for each source
instruction. A block is a run of operations with exits to later blocks, however far away.
-/

@[expose] public section

namespace Surety.Jit

open Bpf (Size)

/-- Where control goes. -/
inductive Label
  /-- To the next block but so many. -/ | skip (blocks : Nat)
  /-- Out of the filter, which returns A. -/ | exit

/-- A block, or what is left of one. -/
inductive Block
  /-- An operation. -/ | op (op : Op) (rest : Block)
  /-- T := a constant that is to be blinded. The block holds only its number. -/
  | secret (index : Nat) (rest : Block)
  /-- A := bytes of the packet, at a small offset or else at T. Returns 0 if they are missing. -/
  | load (size : Size) (offset : Option UInt32) (rest : Block)
  /-- A := the ancillary at T. Returns A if it has no value. -/ | ancillary (rest : Block)
  /-- Goes to `target` if the condition has this outcome. -/
  | branch (condition : Condition) (outcome : Bool) (target : Label) (rest : Block)
  /-- Goes to `target`. -/ | goto (target : Label)
  /-- Returns a constant. -/ | ret (value : UInt32)

/-- A filter, ready to be laid out. -/
structure Filter where
  /-- The blocks. -/
  blocks : List Block
  /-- The constants to be blinded, by number. -/
  secret : Nat → UInt32
  /-- How many cells it uses. -/
  cells : Nat := 0
  /-- Whether it runs on packets, and so is linked to the callback. -/
  onPackets : Bool := false

/-- What the filter returns from a label, given what it returns from each later block. -/
def Label.run (later : Nat → State → Option UInt32) (state : State) : Label → Option UInt32
  | .skip blocks => later blocks state
  | .exit => some state.a

/-- What the filter returns from a block. -/
def Block.run (world : World) (secrets : Nat → UInt32) (later : Nat → State → Option UInt32)
    (state : State) : Block → Option UInt32
  | .op operation rest =>
    (operation.run world state).bind fun state => rest.run world secrets later state
  | .secret index rest => rest.run world secrets later (state.set (secrets index) .t)
  | .load size offset rest => world.packet.bind fun packet =>
    (state.offset offset).bind fun offset =>
      if world.serves (.bytes size) offset then
        match packet.load size offset with
        | some value => rest.run world secrets later (state.clobber.set value .a)
        | none => some 0
      else none
  | .ancillary rest => world.packet.bind fun packet => state.t.bind fun offset =>
    if world.serves .ancillary offset then
      match packet.ancillary state.draws offset state.a state.x with
      | some value =>
        rest.run world secrets later ((state.asked .ancillary offset).clobber.set value .a)
      | none => some state.a
    else none
  | .branch condition outcome target rest => (state.flags condition).bind fun actual =>
    if actual = outcome then target.run later state else rest.run world secrets later state
  | .goto target => target.run later state
  | .ret value => some value

/-- What a filter returns when entered at the block with the given index. -/
def runBlocks (world : World) (secrets : Nat → UInt32) : List Block → Nat → State → Option UInt32
  | [], _, _ => none
  | block :: rest, 0, state => block.run world secrets (runBlocks world secrets rest) state
  | _ :: rest, index + 1, state => runBlocks world secrets rest index state

/-- Gives `use` the constant `value` as an operand: directly, or in T as secret number `index`. -/
@[inline] def withConstant (blind : Bool) (index : Nat) (value : UInt32) (use : Operand → Block) :
    Block :=
  if blind then .secret index (use (.register .t)) else use (.constant value)

end Surety.Jit
