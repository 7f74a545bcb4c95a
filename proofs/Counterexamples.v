(* Three remarks on the slides of Gidel et al. that are false as they stand, each refuted by the
   iterates of a generated rule. *)

From Unspiral Require Import Tools Play Conformance Spectrum.
Local Open Scope R_scope.

(** * "A fixed point needs a positive definite Jacobian" *)

Definition indefinite_jacobian : matrix := fun i j =>
  match i, j with O, O => -1 | O, _ => 3 | _, O => -3 | _, _ => 3 end.

Theorem descent_converges_without_a_positive_definite_jacobian :
  ~ positive_definite 2 indefinite_jacobian /\
  (forall i, times 2 indefinite_jacobian (fun _ => 0) i = 0) /\
  forall start i, (i < 2)%nat ->
    is_lim_seq
      (fun t => iterate (gradient_descent (1 / 6)) (times 2 indefinite_jacobian) start t i) 0.
Proof.
  split; [|split].
  - intros H. enough (0 < -1) by lra.
    eapply Rlt_le_trans; [apply (H (identity O))|]; [exists O; split; [lia|]|]; cbn; lra.
  - intros i. cbn. ring.
  - intros start. set (x := iterate _ _ _).
    assert (Hstep : forall t i, x (S t) i = x t i - 1 / 6 * times 2 indefinite_jacobian (x t) i).
    { intros t i. exact (gradient_descent_moves _ _ _ _ (each_element_runs _ _ start i) t). }
    clearbody x.
    (* The eigenvalues are 1 +- i sqrt 5. Each step shrinks their ellipse by rho^2 = 5/6. *)
    pose (ellipse t := 3 * x t 0%nat ^ 2 - 4 * x t 0%nat * x t 1%nat + 3 * x t 1%nat ^ 2).
    assert (Hshrinks : forall t, ellipse t = (5 / 6) ^ t * ellipse O).
    { apply geometric. intros t. unfold ellipse. rewrite !Hstep. cbn. field. }
    intros i Hi. apply vanishes_with_its_square with (fun t => (5 / 6) ^ t * ellipse O).
    + intros t. rewrite <- Hshrinks. unfold ellipse.
      pose proof (pow2_ge_0 (x t 0%nat - x t 1%nat)). destruct i as [|[|i]]; [nra|nra|lia].
    + pose proof (is_lim_seq_geom (5 / 6) ltac:(apply Rabs_def1; lra)). polynomial_limit.
Qed.

(** * Heavy ball on x^2 / 2, from x = 1 *)

Definition unit_jacobian : matrix := fun _ _ => 1.

Definition on_parabola (lr beta : R) (t : nat) : R :=
  iterate (heavy_ball lr beta) (times 1 unit_jacobian) (fun _ => 1) t O.

Lemma on_parabola_step lr beta t :
  on_parabola lr beta (S t)
  = (1 + beta - lr) * on_parabola lr beta t - beta * on_parabola lr beta (pred t).
Proof.
  unfold on_parabola. rewrite (heavy_ball_follows_polyak _ _ _ _ _ (each_element_runs _ _ _ O) t).
  cbv [times dot unit_jacobian]. ring.
Qed.

Lemma on_parabola_has_two_modes lr beta weight r1 r2 :
  beta = r1 * r2 -> lr = (1 - r1) * (1 - r2) -> weight * r1 + (1 - weight) * r2 = 1 - lr ->
  forall t, on_parabola lr beta t = weight * r1 ^ t + (1 - weight) * r2 ^ t.
Proof.
  intros Hbeta Hlr Hweight t. pose (modes k := weight * r1 ^ k + (1 - weight) * r2 ^ k).
  enough (on_parabola lr beta t = modes t /\ on_parabola lr beta (S t) = modes (S t)) by tauto.
  unfold modes. induction t as [|t [Hbefore Hnow]].
  - rewrite on_parabola_step. cbn. lra.
  - split; [exact Hnow|]. rewrite on_parabola_step. cbn [pred]. rewrite Hbefore, Hnow, Hbeta, Hlr.
    cbn [pow]. ring.
Qed.

Lemma on_parabola_without_momentum lr t : on_parabola lr 0 t = (1 - lr) ^ t.
Proof. rewrite (on_parabola_has_two_modes lr 0 1 (1 - lr) 0); ring. Qed.

(** * "A small negative momentum always helps" *)

Lemma slower_root beta :
  beta < 0 -> exists rate, 1 / 2 < rate < 1 /\ rate * rate = (1 / 2 + beta) * rate - beta.
Proof.
  intros Hbeta. pose (gap := (1 / 2 + beta) ^ 2 - 4 * beta).
  pose proof (sqrt_pos gap). pose proof (sqrt_sqrt gap ltac:(unfold gap; nra)).
  exists ((1 / 2 + beta + sqrt gap) / 2). set (root := sqrt gap) in *. unfold gap in *. nra.
Qed.

(* Without momentum the iterates are (1/2)^t. *)
Theorem every_negative_momentum_can_slow_convergence :
  (forall t, on_parabola (1 / 2) 0 t = (1 / 2) ^ t) /\
  forall beta, beta < 0 ->
    exists rate, 1 / 2 < rate /\
      eigenvalue 2 (augmented_jacobian 1 (1 / 2) beta unit_jacobian) (RtoC rate) /\
      (- 1 / 2 <= beta -> forall t, rate ^ t / 2 <= on_parabola (1 / 2) beta t).
Proof.
  split; [intros t; rewrite on_parabola_without_momentum; f_equal; lra|].
  intros beta Hbeta. destruct (slower_root beta Hbeta) as (rate & Hrate & Hroot).
  exists rate. split; [lra|split].
  - apply (every_root_is_an_augmented_eigenvalue 1 _ _ _ (RtoC 1)).
    + exists (fun _ => RtoC 1). split.
      * exists O. split; [lia|]. apply RtoC_nonzero. lra.
      * intros i _. apply injective_projections; cbn; unfold unit_jacobian; ring.
    + unfold momentum_quadratic. by_components; lra.
  - intros Hsmall t. set (x := on_parabola (1 / 2) beta).
    enough (rate ^ t / 2 <= x t /\ rate ^ S t / 2 <= x (S t)) by tauto. unfold x.
    induction t as [|t [Hbefore Hnow]]; [rewrite on_parabola_step; cbn; lra|].
    split; [exact Hnow|]. rewrite on_parabola_step. cbn [pred pow] in *.
    rewrite <- Rmult_assoc, Hroot. nra.
Qed.

Theorem negative_momentum_slows_a_half_to_three_fifths t :
  on_parabola (1 / 2) (- 3 / 20) t = 15 / 17 * (3 / 5) ^ t + 2 / 17 * (- 1 / 4) ^ t.
Proof. rewrite (on_parabola_has_two_modes _ _ (15 / 17) (3 / 5) (- 1 / 4)); lra. Qed.

(** * "A negative momentum allows a larger step" *)

Theorem negative_momentum_can_diverge_where_descent_converges :
  is_lim_seq (on_parabola (27 / 20) 0) 0 /\
  is_lim_seq (fun t => Rabs (on_parabola (27 / 20) (- 1 / 2) t)) p_infty.
Proof.
  split.
  - eapply is_lim_seq_ext; [intros t; symmetry; apply on_parabola_without_momentum|].
    apply is_lim_seq_geom, Rabs_def1; lra.
  - apply is_lim_seq_le_p_loc with (fun t => 5 / 11 * (5 / 4) ^ t - 6 / 11 * (2 / 5) ^ t).
    + exists O. intros t _.
      rewrite (on_parabola_has_two_modes _ _ (5 / 11) (- (5 / 4)) (2 / 5)) by lra.
      replace (5 / 11 * (- (5 / 4)) ^ t + _)
        with (5 / 11 * (- (5 / 4)) ^ t - 6 / 11 * - (2 / 5) ^ t) by lra.
      eapply Rle_trans; [|apply Rabs_triang_inv].
      rewrite !Rabs_mult, Rabs_Ropp, <- !RPow_abs, Rabs_Ropp, !Rabs_pos_eq; lra.
    + apply is_lim_seq_minus with p_infty (6 / 11 * 0); [| |reflexivity].
      * apply is_lim_seq_mult with (5 / 11) p_infty.
        -- apply is_lim_seq_const.
        -- apply is_lim_seq_geom_p. lra.
        -- apply is_Rbar_mult_sym, is_Rbar_mult_p_infty_pos. cbn. lra.
      * apply is_lim_seq_mult'; [apply is_lim_seq_const|]. apply is_lim_seq_geom, Rabs_def1; lra.
Qed.
