(* The generated steps as methods, and the loops that repeat them. Only this file names the
   generated definitions' arguments, so only this file changes when a rule gains a key. *)

From Unspiral Require Import Rules Tools.
Local Open Scope R_scope.

(* step takes the step number, which counts from 1, the parameter, the gradient and the state. *)
Record method (State : Type) := {
  zero_state : State;
  step : nat -> R -> R -> State -> R * State;
}.
Arguments zero_state {State}.
Arguments step {State}.

(** * Methods *)

Definition gradient_descent (lr : R) : method unit := {|
  zero_state := tt;
  step t x g _ := (sgd_step lr 0 t x g, tt);
|}.

Definition momentum (lr beta dampening : R) (nesterov : bool) (weight_decay : R) : method R := {|
  zero_state := 0;
  step := momentum_step lr beta dampening (if nesterov then 1 else 0) weight_decay;
|}.

Definition heavy_ball (lr beta : R) : method R := momentum lr beta 0 false 0.

Definition complex_momentum (lr beta : C) : method C := {|
  zero_state := RtoC 0;
  step t x g m :=
    let '(x', m_re, m_im) :=
      complex_momentum_step (Re lr) (Im lr) (Re beta) (Im beta) t x g (Re m) (Im m) in
    (x', (m_re, m_im));
|}.

Definition complex_adam (lr : R) (beta1 : C) (beta2 eps : R) : method (C * R) := {|
  zero_state := (RtoC 0, 0);
  step t x g '(m, v) :=
    let '(x', m_re, m_im, v') :=
      complex_adam_step lr (Re beta1) (Im beta1) beta2 eps t x g (Re m) (Im m) v in
    (x', ((m_re, m_im), v'));
|}.

(* Leaves arithmetic alone, whatever the generator calls its intermediate values. *)
Ltac unfold_rules :=
  cbv [step zero_state gradient_descent heavy_ball momentum complex_momentum complex_adam
       sgd_step momentum_step complex_momentum_step complex_adam_step correction].

(** * Loops *)

Section Loops.
  Context {State : Type}.

  (* x and state are the method's trajectory from its zero state, given the gradients g. *)
  Definition runs (m : method State) (g x : nat -> R) (state : nat -> State) : Prop :=
    state O = zero_state m /\
    forall t, (x (S t), state (S t)) = step m (S t) (x t) (g t) (state t).

  (* Every element moves at once along a gradient field. *)
  Fixpoint descend (m : method State) (field : vector -> vector) (start : vector) (t i : nat)
      : R * State :=
    match t with
    | O => (start i, zero_state m)
    | S k =>
        let now := descend m field start k in
        step m t (fst (now i)) (field (fun j => fst (now j)) i) (snd (now i))
    end.

  Definition iterate m field start (t : nat) : vector := fun i => fst (descend m field start t i).

  Inductive order := Simultaneous | Alternating.

  (* The first player minimises sigma theta phi over theta, and the second maximises it over phi. *)
  Record game := {
    order_of_play : order;
    coupling : R;
    minimiser : method State;
    maximiser : method State;
    theta_start : R;
    phi_start : R;
  }.

  Fixpoint play (G : game) (t : nat) : (R * State) * (R * State) :=
    match t with
    | O => ((theta_start G, zero_state (minimiser G)), (phi_start G, zero_state (maximiser G)))
    | S k =>
        let a := fst (play G k) in
        let b := snd (play G k) in
        let a' := step (minimiser G) t (fst a) (coupling G * fst b) (snd a) in
        let seen := match order_of_play G with Simultaneous => a | Alternating => a' end in
        (a', step (maximiser G) t (fst b) (- coupling G * fst seen) (snd b))
    end.

  Definition theta (G : game) (t : nat) : R := fst (fst (play G t)).
  Definition phi (G : game) (t : nat) : R := fst (snd (play G t)).

  Definition theta_seen (G : game) (t : nat) : R :=
    match order_of_play G with Simultaneous => theta G t | Alternating => theta G (S t) end.

  (* No hypothesis of the form [runs ...] is vacuous. *)
  Theorem every_method_runs m g start : exists x state, x O = start /\ runs m g x state.
  Proof.
    pose (run := nat_rect _ (start, zero_state m) (fun t w => step m (S t) (fst w) (g t) (snd w))).
    exists (fun t => fst (run t)), (fun t => snd (run t)).
    repeat split. intros t. symmetry. apply surjective_pairing.
  Qed.

  Lemma each_element_runs m field start i :
    runs m (fun t => field (iterate m field start t) i) (fun t => iterate m field start t i)
      (fun t => snd (descend m field start t i)).
  Proof. repeat split. intros t. symmetry. apply surjective_pairing. Qed.

  Lemma minimiser_runs G :
    runs (minimiser G) (fun t => coupling G * phi G t) (theta G) (fun t => snd (fst (play G t))).
  Proof. repeat split. intros t. symmetry. apply surjective_pairing. Qed.

  Lemma maximiser_runs G :
    runs (maximiser G) (fun t => - coupling G * theta_seen G t) (phi G)
      (fun t => snd (snd (play G t))).
  Proof.
    repeat split. intros t. unfold theta_seen, theta, phi. cbn [play fst snd].
    destruct (order_of_play G); symmetry; apply surjective_pairing.
  Qed.
End Loops.
