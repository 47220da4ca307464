"""Fuzz a model reader; a hang, or any outcome other than a model or an InputError, is a failure.

    pip install atheris
    python -m benchmarks.fuzz toml -max_total_time=600 -timeout=20
    python -m benchmarks.fuzz ode -max_total_time=600 -timeout=20

Further arguments go to libFuzzer, such as additional corpus directories.
"""

import contextlib
import importlib
import shutil
import sys
import tempfile
from pathlib import Path

_SEED_INPUTS = {
    "toml": [
        '[equations]\nx="if(x>0 and t<1,f(x),-a)"\ny="max(x,y)/(1-exp(-x))"\n[parameters]\n'
        'a="2^b"\nb=1\n[definitions]\n"f(u)"="sqrt(u)^1.5*mod(u,2)"\n[auxiliary]\nz="abs(x)"\n',
        '[equations]\nx="a*(y-x)"\ny="x-y"\n[parameters]\na=2\n[conserved]\n"x+a*y"=1\n'
        '[valid]\na=[0,inf]\n[indicators]\nup="x"\n[regime_names]\nhigh=[["up"]]\n',
        '[equations]\nx="piecewise(1,x<0,tanh(y),x<2,3)"\ny="atan2(x,y)"\n[initial]\nx=1\n',
    ],
    "ode": [
        "par a=1,n=2\n!c=a^2\nf(u,v)=if(u<v)then(u)else(heav(v))\nz=sum(0,n)of(shift(x0,i'))\n"
        "x[0..3]'=f(x[j],z)&1\ndy/dt=not(y)|mod(t,c)\ninit x1=2\ny(0)=1\naux q=z\n@ t0=1\ndone",
        "table w % 3 -1 1 t^2\nspecial k=conv(even,3,1,w,u0)\n%[0..2]\nu[j]'=k([j])-w(u[j])\n%\n",
    ],
}
_DICTIONARY_TOKENS = (
    "exp( log( sqrt( tanh( sinh( abs( floor( min( mod( sign( if( asin( tan( pi ^ ** <= == and not "
    "1e300 1e-300 0.5 (1/3) ^999 ^-9 [equations] [parameters] [bounds] [groups.a] size= then( "
    "else( sum( of( shift( i' [j] [1..9] par init aux table special number sparse( fmmult("
)


def main(file_format: str, options: list[str]) -> None:
    """Fuzz the reader of `file_format`, passing `options` to libFuzzer."""
    atheris = importlib.import_module("atheris")
    with atheris.instrument_imports(include=["dynsys", "tomllib"]):
        from dynsys import InputError, load
        from dynsys.formats.xpp import preprocessor, symbol_table, translation  # noqa: F401

    # Loading time is proportional to the expanded size, which is not a hang. Lower limits keep the throughput high.
    preprocessor.MAX_LINES, symbol_table.MAX_EXPANDED_TOKENS = 500, 50_000
    directory = Path(tempfile.mkdtemp())
    model_path, corpus_directory, dictionary_path = (
        directory / f"model.{file_format}",
        directory / "corpus",
        directory / "words",
    )
    corpus_directory.mkdir()
    for index, text in enumerate(_SEED_INPUTS[file_format]):
        (corpus_directory / str(index)).write_text(text)
    for example in Path(__file__).parents[1].glob(f"[de]*/**/*.{file_format}"):
        shutil.copy(example, corpus_directory)
    dictionary_path.write_text("".join(f'"{token}"\n' for token in _DICTIONARY_TOKENS.split()))

    def load_input(content: bytes) -> None:
        """Load `content` as a model file and evaluate the model's derived attributes, ignoring InputError."""
        model_path.write_bytes(content)
        with contextlib.suppress(InputError):
            model = load(model_path)
            repr(model), model.derivation
            if len(model.states) < 20:
                model.motion(), model.eliminated

    atheris.Setup(
        [sys.argv[0], f"-dict={dictionary_path}", "-max_len=1500", str(corpus_directory), *options], load_input
    )
    atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in _SEED_INPUTS:
        raise SystemExit(__doc__)
    main(sys.argv[1], sys.argv[2:])
