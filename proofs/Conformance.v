(* The generated rules meet their specifications, over whole trajectories from the zero state and
   for any gradients. Step sizes and momenta are constant in time. *)

From Unspiral Require Import Rules Tools Play.
Local Open Scope R_scope.

(* Makes arguments of f that are equal in a ring equal on the page, so that ring can finish
   whichever order the generator gives to the operands. *)
Ltac align_under f :=
  repeat match goal with
  | |- ?lhs = ?rhs =>
      match lhs with context [f ?a] =>
        match rhs with context [f ?b] =>
          tryif constr_eq a b then fail else replace (f a) with (f b) by (f_equal; ring)
        end
      end
  end.

(** * One step *)

Lemma gradient_descent_step_is lr t x g state :
  step (gradient_descent lr) t x g state = (x - lr * g, tt).
Proof. unfold_rules. split_pairs; [ring|reflexivity]. Qed.

Lemma momentum_step_is lr beta dampening nesterov weight_decay t x g m :
  step (momentum lr beta dampening nesterov weight_decay) (S t) x g m =
    let gradient := g + weight_decay * x in
    let m' := beta * m + match t with O => 1 | S _ => 1 - dampening end * gradient in
    (x - lr * (if nesterov then gradient + beta * m' else m'), m').
Proof. unfold_rules. destruct t, nesterov; cbv [first Nat.eqb]; split_pairs; ring. Qed.

Lemma heavy_ball_step_is lr beta t x g m :
  step (heavy_ball lr beta) (S t) x g m = (x - lr * (beta * m + g), beta * m + g).
Proof. unfold heavy_ball. rewrite momentum_step_is. destruct t; cbv zeta; split_pairs; ring. Qed.

Lemma complex_momentum_step_is lr beta t x g m :
  step (complex_momentum lr beta) t x g m =
    let m' := (beta * m - RtoC g)%C in (x + Re (lr * m')%C, m').
Proof. unfold_rules. unfold_complex. split_pairs; ring. Qed.

Lemma correction_is_positive beta2 t : 0 <= beta2 < 1 -> 0 < 1 - beta2 ^ S t.
Proof. intros H. pose proof (pow_lt_1_compat beta2 (S t) H (Nat.lt_0_succ t)). lra. Qed.

Lemma complex_adam_step_is lr beta1 beta2 eps t x g m v :
  0 <= beta2 < 1 ->
  step (complex_adam lr beta1 beta2 eps) (S t) x g (m, v) =
    let m' := (beta1 * m - RtoC g)%C in
    let v' := beta2 * v + (1 - beta2) * g ^ 2 in
    (x + lr * (Re m' / (sqrt (v' / (1 - beta2 ^ S t)) + eps)), (m', v')).
Proof.
  intros Hbeta2. cbv zeta. rewrite sqrt_div_alt by now apply correction_is_positive.
  unfold_rules. unfold_complex. split_pairs; try ring.
  unfold Rdiv. align_under sqrt. align_under Rinv. ring.
Qed.

(** * Gradient descent and momentum *)

Lemma gradient_descent_moves lr g x state :
  runs (gradient_descent lr) g x state -> forall t, x (S t) = x t - lr * g t.
Proof. intros [_ H] t. specialize (H t). rewrite gradient_descent_step_is in H. congruence. Qed.

Lemma heavy_ball_follows_polyak lr beta g x m :
  runs (heavy_ball lr beta) g x m -> polyak lr beta g x.
Proof.
  intros [Hzero Hstep] t. change (m O = 0) in Hzero.
  assert (Hvelocity : x (pred t) = x t + lr * m t).
  { destruct t as [|t]; cbn [pred]; [rewrite Hzero; ring|].
    specialize (Hstep t). rewrite heavy_ball_step_is in Hstep. injection Hstep as -> ->. ring. }
  specialize (Hstep t). rewrite heavy_ball_step_is in Hstep. injection Hstep as -> _.
  rewrite Hvelocity. ring.
Qed.

Lemma polyak_is_determined lr beta g x y :
  polyak lr beta g x -> polyak lr beta g y -> x O = y O -> forall t, x t = y t.
Proof.
  intros Hx Hy Hstart t. enough (x t = y t /\ x (pred t) = y (pred t)) by tauto.
  induction t as [|t [Hnow Hbefore]]; [now split|].
  split; [|exact Hnow]. now rewrite Hx, Hy, Hnow, Hbefore.
Qed.

Theorem heavy_ball_is_polyak lr beta g x :
  (exists m, runs (heavy_ball lr beta) g x m) <-> polyak lr beta g x.
Proof.
  split; [intros [m H]; now apply heavy_ball_follows_polyak in H|]. intros Hx.
  destruct (every_method_runs (heavy_ball lr beta) g (x O)) as (y & m & Hstart & Hy).
  pose proof (heavy_ball_follows_polyak _ _ _ _ _ Hy) as Hpolyak.
  pose proof (polyak_is_determined _ _ _ _ _ Hpolyak Hx Hstart) as E.
  exists m. split; [apply Hy|]. intros t. rewrite <- !E. apply Hy.
Qed.

(* The rule's buffer sums gradients, and the talk's sums their negatives. *)
Theorem heavy_ball_is_sgdm lr beta g x m :
  runs (heavy_ball lr beta) g x m <-> sgdm lr beta g x (fun t => - m t).
Proof.
  unfold runs, sgdm. change (zero_state (heavy_ball lr beta)) with 0.
  split; intros [Hzero H]; (split; [lra|]); intros t; specialize (H t);
    rewrite heavy_ball_step_is in *.
  - injection H as -> ->. split; ring.
  - destruct H as [Hm ->]. split_pairs; [rewrite Hm; ring|lra].
Qed.

Theorem momentum_is_pytorch_sgd lr beta dampening nesterov weight_decay g x m :
  beta <> 0 \/ dampening = 0 ->
  runs (momentum lr beta dampening nesterov weight_decay) g x m
  <-> pytorch_sgd lr beta dampening nesterov weight_decay g x m.
Proof.
  intros Hkeys. unfold runs, pytorch_sgd. change (zero_state _) with 0.
  split; intros [Hzero H]; (split; [exact Hzero|]); intros t; specialize (H t);
    rewrite momentum_step_is in *; cbv zeta in *;
    [injection H as -> ->; split | destruct H as [Hm ->]; rewrite Hm; split_pairs];
    destruct (Req_EM_T beta 0), Hkeys, nesterov, t; subst; try contradiction; rewrite ?Hzero; ring.
Qed.

(** * Complex momentum and complex Adam *)

Theorem complex_momentum_is_simcm lr beta g x m :
  runs (complex_momentum lr beta) g x m <-> simcm lr beta g x m.
Proof.
  split; intros [Hzero H]; (split; [exact Hzero|]); intros t; specialize (H t);
    rewrite complex_momentum_step_is in *; cbv zeta in *.
  - apply pair_equal_spec in H as [-> ->]. now split.
  - now destruct H as [<- <-].
Qed.

Theorem complex_adam_is_algorithm_1 lr beta1 beta2 eps g x m v :
  0 <= beta2 < 1 ->
  runs (complex_adam lr beta1 beta2 eps) g x (fun t => (m t, v t))
  <-> algorithm_1 lr beta1 beta2 eps g x m v.
Proof.
  intros Hbeta2. split.
  - intros [Hzero H]. apply pair_equal_spec in Hzero as [Hm Hv]. do 2 (split; [assumption|]).
    intros t. specialize (H t). rewrite complex_adam_step_is in H by assumption.
    apply pair_equal_spec in H as [-> H]. apply pair_equal_spec in H as [-> ->]. now repeat split.
  - intros (Hm & Hv & H). split; [now rewrite Hm, Hv|]. intros t.
    rewrite complex_adam_step_is by assumption. cbv zeta. now destruct (H t) as (<- & <- & <-).
Qed.

(* Coq gives a value to a division by zero and to the root of a negative number. Neither occurs. *)
Theorem complex_adam_is_well_defined lr beta1 beta2 eps g x m v :
  0 <= beta2 < 1 -> 0 < eps ->
  runs (complex_adam lr beta1 beta2 eps) g x (fun t => (m t, v t)) ->
  forall t, 0 <= v (S t) /\ 0 < 1 - beta2 ^ S t /\ 0 < sqrt (v (S t) / (1 - beta2 ^ S t)) + eps.
Proof.
  intros Hbeta2 Heps H. apply complex_adam_is_algorithm_1 in H as (_ & Hzero & H); [|assumption].
  assert (Hv : forall t, 0 <= v t).
  { induction t as [|t IH]; [lra|]. destruct (H t) as (_ & -> & _).
    pose proof (pow2_ge_0 (g t)). nra. }
  intros t. repeat split; [apply Hv | now apply correction_is_positive |].
  apply Rplus_le_lt_0_compat; [apply sqrt_pos|assumption].
Qed.
